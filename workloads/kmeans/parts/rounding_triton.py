"""Vectors in float16, with a bound on what that does to their distances.

Each is moved to an origin near the data, scaled, clamped and rounded. If rounding moves x by δx and
c by δc, then 2x·c is off by about 2‖δx‖‖c‖ + 2‖x‖‖δc‖ at most, which for any t is at most
slack(x) + slack(c), where slack(v) = t‖v‖² + ‖δv‖²/t. So with length(v) = ‖v‖² - slack(v),

    score = length(x) + length(c) - 2x·c

is below the squared distance, and by no more than margin(x) + margin(c), a margin being two slacks.
"""

import triton
import triton.language as tl

SPAN = tl.constexpr(8.0)  # Of the start centres once scaled, which leaves room above and below.
LIMIT = tl.constexpr(2.0**14)  # Twice this fits in float16.
TYPICAL = tl.constexpr(2.0**-12)  # t. The slack is least where this is ‖δv‖/‖v‖.
FAR = tl.constexpr(1e30)  # The length of padding, far above every score and margin.


@triton.jit
def frame_kernel(
    start, frame, D: tl.constexpr, K: tl.constexpr, BLOCK: tl.constexpr, COLUMNS: tl.constexpr
):
    # One program writes the origin, which is the start centres' mean, and after it the scale.
    span = 0.0
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        total = tl.zeros([BLOCK, COLUMNS], tl.float64)
        low = tl.full([BLOCK, COLUMNS], float("inf"), tl.float32)
        high = -low
        for top in range(0, K, BLOCK):
            c = top + tl.arange(0, BLOCK)[:, None]
            offsets = tl.minimum(c, K - 1) * D + columns[None, :]
            tile = tl.load(start + offsets, mask=columns[None, :] < D, other=0.0)
            total += tl.where(c < K, tile, 0.0)
            low, high = tl.minimum(low, tile), tl.maximum(high, tile)
        tl.store(frame + columns, tl.sum(total, axis=0) / K, mask=columns < D)
        span = tl.maximum(span, tl.max(tl.max(high, axis=0) - tl.min(low, axis=0)))
    tl.store(frame + D, SPAN.value / tl.where(span > 1e-15, span, 1.0))


@triton.jit(do_not_specialize=["n"])
def round_kernel(
    vectors,
    frame,
    halves,
    lengths,
    margins,
    n,
    D: tl.constexpr,
    FACTOR: tl.constexpr,
    TAGS: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a block of points or centres. It pads what it writes to whole tiles, so that
    # the product needs no masks.
    WIDTH: tl.constexpr = (D + COLUMNS - 1) // COLUMNS * COLUMNS
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    squares, errors = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        mask = (rows < n)[:, None] & (columns < D)[None, :]
        tile = tl.load(vectors + rows[:, None] * D + columns[None, :], mask=mask, other=0.0)
        tile -= tl.load(frame + columns, mask=columns < D, other=0.0)[None, :]
        tile = tl.clamp(tile * tl.load(frame + D), -LIMIT, LIMIT)
        rounded = tile.to(tl.float16)
        tl.store(halves + rows[:, None] * WIDTH + columns[None, :], FACTOR * rounded)
        error = tile - rounded.to(tl.float32)
        squares += tl.sum(tile * tile, axis=1)
        errors += tl.sum(error * error, axis=1)

    # The slack also covers float32 sums of D terms, a score's bits given to a tag, and underflow.
    slack = squares * (TYPICAL + (D + 16 + 2 * TAGS) * 2.0**-22) + errors * (1.01 / TYPICAL) + 1e-30
    tl.store(lengths + rows, tl.where(rows < n, squares - slack, FAR))
    # Clamping shortens distances, so a score stays below its distance, but by any amount.
    tl.store(margins + rows, tl.where(squares < LIMIT * LIMIT, 2 * slack, FAR / 4))
