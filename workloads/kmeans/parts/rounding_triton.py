"""Rounding points and centres to float16 for the `product` regime, with a bound on the error.

Each vector is shifted to an origin near the data, scaled, clamped and rounded. If rounding moves x
by δx and c by δc, then 2x·c is off by at most about 2‖δx‖‖c‖ + 2‖x‖‖δc‖. For any t > 0, that is at
most slack(x) + slack(c), where slack(v) = t‖v‖² + ‖δv‖²/t. This form is useful because each term
depends on one vector only, and so is computed once. With length(v) = ‖v‖² - slack(v),

    score = length(x) + length(c) - 2x·c

is never above the squared distance. It is below it by at most margin(x) + margin(c), where
margin(v) = 2·slack(v).
"""

import triton
import triton.language as tl

SPAN = tl.constexpr(8.0)  # The starting centres' range once scaled: well inside float16's.
LIMIT = tl.constexpr(2.0**14)  # Where values are clamped, so that -2c still fits in float16.
TYPICAL = tl.constexpr(2.0**-12)  # The t above. The slack is least when t equals ‖δv‖/‖v‖.
FAR = tl.constexpr(1e30)  # The length of padding, far above every score and margin.


@triton.jit
def frame_kernel(
    start, frame, D: tl.constexpr, K: tl.constexpr, BLOCK: tl.constexpr, COLUMNS: tl.constexpr
):
    # One program writes the frame: frame[:D] is the origin, the starting centres' mean, and
    # frame[D] is the scale.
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
    # A clamped vector's scores are still below its distances, but by an unknown amount. Its margin
    # is therefore huge, which sends it to the exact search.
    tl.store(margins + rows, tl.where(squares < LIMIT * LIMIT, 2 * slack, FAR / 4))
