"""Skimming for many queries, as a float16 matrix product on tensor cores.

‖q − r‖² = −2 (q·r − ‖r‖²/2 − ‖q‖²/2), so a query's nearest reference is the one with the greatest
score, q·r − ‖r‖²/2. A row's −‖r‖²/2 is called its offset.
"""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from ..groups import RUN, TILE, Plan, padded
from ..workload import Params

LIMIT = tl.constexpr(2.0**15)  # Clamping to float16's range never lengthens a distance.


@triton.jit(do_not_specialize=["n", "m"])
def find_frame(references, queries, frame, n, m, D: tl.constexpr, COLUMNS: tl.constexpr):
    # Chooses the frame: the origin and scale that coordinates get before they are rounded to
    # float16. frame[0..D) is the origin, the median of three queries, so that one outlier cannot
    # move it. frame[D] is the scale, which brings typical coordinates near 16, far from both
    # overflow and underflow. One program does it all.
    spans = tl.zeros([COLUMNS], tl.float32)
    for start in range(0, D, COLUMNS):
        j = tl.minimum(start + tl.arange(0, COLUMNS), D - 1)
        a, b = tl.load(queries + j), tl.load(queries + m // 2 * D + j)
        c = tl.load(queries + (m - 1) * D + j)
        origin = tl.maximum(tl.minimum(a, b), tl.minimum(tl.maximum(a, b), c))
        tl.store(frame + j, origin)
        head, tail = tl.load(references + j), tl.load(references + (n - 1) * D + j)
        spans = tl.maximum(spans, tl.abs(head - origin) + tl.abs(tail - origin))
    span = tl.max(spans)
    tl.store(frame + D, 16.0 / tl.where(span > 1e-15, span, 16.0))


@triton.jit(do_not_specialize=["n"])
def round_rows(
    vectors, frame, halves, offsets, n, D: tl.constexpr, BLOCK: tl.constexpr, COLUMNS: tl.constexpr
):
    # A program owns a block of rows. It moves them into the frame, and writes them in float16 to
    # `halves` and their offsets to `offsets`. Rows and columns are padded to whole tiles, so that
    # the product needs no masks. A padding row gets an offset so low that it never has the best
    # score.
    WIDTH: tl.constexpr = (D + COLUMNS - 1) // COLUMNS * COLUMNS
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    squared_norms = tl.zeros([BLOCK], tl.float32)
    for start in range(0, D, COLUMNS):
        j = start + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(vectors + tl.minimum(rows, n - 1)[:, None] * D + j, mask=j < D, other=0.0)
        tile = (tile - tl.load(frame + j, mask=j < D, other=0.0)) * tl.load(frame + D)
        rounded = tl.clamp(tile, -LIMIT, LIMIT).to(tl.float16)
        tl.store(halves + rows[:, None] * WIDTH + j, rounded)
        squared_norms += tl.sum(rounded.to(tl.float32) * rounded.to(tl.float32), axis=1)
    tl.store(offsets + rows, tl.where(rows < n, -0.5 * squared_norms, -1e30))


@triton.jit
def skim_product(
    halves,
    offsets,
    query_halves,
    query_offsets,
    minima,
    top,
    pitch,
    WIDTH: tl.constexpr,
    SHIFT: tl.constexpr,
    RUN: tl.constexpr,
    QUERIES: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a tile of queries and RUN consecutive groups, and keeps each query's best score
    # in each group. The loop has no branch and no store, so Triton can load the next block of
    # references while it multiplies this one.
    q = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)[:, None]
    columns, groups = tl.arange(0, COLUMNS), tl.arange(0, RUN)[None, :]
    query_tile = query_halves + (top + q) * WIDTH + columns[None, :]
    if WIDTH == COLUMNS:
        held_queries = tl.load(query_tile)
    best = tl.full([QUERIES, RUN], float("-inf"), tl.float32)
    for start in range(0, RUN << SHIFT, BLOCK):
        rows = tl.program_id(1) * (RUN << SHIFT) + start + tl.arange(0, BLOCK)[None, :]
        tile = halves + rows * WIDTH + columns[:, None]
        if WIDTH == COLUMNS:
            scores = tl.dot(held_queries, tl.load(tile))
        else:
            scores = tl.zeros([QUERIES, BLOCK], tl.float32)
            for column in range(0, WIDTH, COLUMNS):
                scores = tl.dot(tl.load(query_tile + column), tl.load(tile + column), scores)
        greatest = tl.max(scores + tl.load(offsets + rows), axis=1, keep_dims=True)
        best = tl.where(groups == start >> SHIFT, tl.maximum(best, greatest), best)
    # Turn the best scores back into squared distances.
    least = tl.maximum(-2 * (best + tl.load(query_offsets + top + q)), 0.0)
    tl.store(minima + q * pitch + tl.program_id(1) * RUN + groups, least)


def _columns(d: int) -> int:
    """Wider rows are multiplied in parts, narrow enough for 99 KB of shared memory."""
    return max(16, triton.next_power_of_2(d)) if d <= 128 else 64


def scratch(job: Job[Params], plan: Plan) -> dict[str, Buffer]:
    m, d = job.shapes["queries"]
    rows, width = plan.groups << plan.shift, padded(d, _columns(d))
    return {
        "frame": Buffer((d + 1,)),
        "halves": Buffer((rows, width), "float16"),
        "offsets": Buffer((rows,)),
        "query_halves": Buffer((padded(m), width), "float16"),
        "query_offsets": Buffer((padded(m),)),
    }


def prepare(job: Job[Params], plan: Plan, references: Any) -> None:
    a, (m, d), n = job.arrays, job.shapes["queries"], references.shape[0]
    columns = _columns(d)
    find_frame[(1,)](references, a.queries, a.frame, n, m, d, columns, num_warps=1)
    round_rows[((plan.groups_of(n) << plan.shift) // TILE,)](
        references, a.frame, a.halves, a.offsets, n, d, TILE, columns, num_warps=8
    )
    round_rows[(blocks(m, TILE),)](
        a.queries, a.frame, a.query_halves, a.query_offsets, m, d, TILE, columns, num_warps=8
    )


def skim(job: Job[Params], plan: Plan, n: int, top: int, count: int) -> None:
    a, width = job.arrays, job.arrays.halves.shape[1]
    block = min(1 << plan.shift, job.tuning["block"] if width <= 64 else 64)
    skim_product[(blocks(count, TILE), plan.groups_of(n) // RUN)](
        *(a.halves, a.offsets, a.query_halves, a.query_offsets, a.minima, top, plan.groups),
        *(width, plan.shift, RUN, TILE, block, _columns(width)),
        num_warps=job.tuning["warps"],
    )
