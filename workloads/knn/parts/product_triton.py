"""Skimming for many queries, as a float16 matrix product on tensor cores."""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from ..groups import RUN, TILE, Plan, padded
from ..workload import Params

LIMIT = tl.constexpr(2.0**15)  # Clamping to float16's range never lengthens a distance.


@triton.jit(do_not_specialize=["n", "m"])
def frame_kernel(references, queries, frame, n, m, D: tl.constexpr, COLUMNS: tl.constexpr):
    # One program writes an origin among the queries, which no single outlier can move, and after it
    # a scale that leaves float16 room above and below the data.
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
def round_kernel(
    vectors, frame, halves, offsets, n, D: tl.constexpr, BLOCK: tl.constexpr, COLUMNS: tl.constexpr
):
    # A program owns a block of rows. It writes them in float16, and -1/2 of their squared lengths
    # once rounded. Rows and columns are padded to whole tiles, so that the product needs no masks.
    WIDTH: tl.constexpr = (D + COLUMNS - 1) // COLUMNS * COLUMNS
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    lengths = tl.zeros([BLOCK], tl.float32)
    for start in range(0, D, COLUMNS):
        j = start + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(vectors + tl.minimum(rows, n - 1)[:, None] * D + j, mask=j < D, other=0.0)
        tile = (tile - tl.load(frame + j, mask=j < D, other=0.0)) * tl.load(frame + D)
        rounded = tl.clamp(tile, -LIMIT, LIMIT).to(tl.float16)
        tl.store(halves + rows[:, None] * WIDTH + j, rounded)
        lengths += tl.sum(rounded.to(tl.float32) * rounded.to(tl.float32), axis=1)
    tl.store(offsets + rows, tl.where(rows < n, -0.5 * lengths, -1e30))


@triton.jit
def skim_kernel(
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
    # A program owns a tile of queries and a run of groups, and keeps the greatest q·r - ‖r‖²/2 in
    # each. The loop has no branch and no store, so its loads are pipelined under the products.
    q = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)[:, None]
    columns, groups = tl.arange(0, COLUMNS), tl.arange(0, RUN)[None, :]
    asked = query_halves + (top + q) * WIDTH + columns[None, :]
    if WIDTH == COLUMNS:
        whole = tl.load(asked)
    best = tl.full([QUERIES, RUN], float("-inf"), tl.float32)
    for start in range(0, RUN << SHIFT, BLOCK):
        rows = tl.program_id(1) * (RUN << SHIFT) + start + tl.arange(0, BLOCK)[None, :]
        tile = halves + rows * WIDTH + columns[:, None]
        if WIDTH == COLUMNS:
            scores = tl.dot(whole, tl.load(tile))
        else:
            scores = tl.zeros([QUERIES, BLOCK], tl.float32)
            for column in range(0, WIDTH, COLUMNS):
                scores = tl.dot(tl.load(asked + column), tl.load(tile + column), scores)
        greatest = tl.max(scores + tl.load(offsets + rows), axis=1, keep_dims=True)
        best = tl.where(groups == start >> SHIFT, tl.maximum(best, greatest), best)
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
    frame_kernel[(1,)](references, a.queries, a.frame, n, m, d, columns, num_warps=1)
    round_kernel[((plan.groups_of(n) << plan.shift) // TILE,)](
        references, a.frame, a.halves, a.offsets, n, d, TILE, columns, num_warps=8
    )
    round_kernel[(blocks(m, TILE),)](
        a.queries, a.frame, a.query_halves, a.query_offsets, m, d, TILE, columns, num_warps=8
    )


def skim(job: Job[Params], plan: Plan, n: int, top: int, count: int) -> None:
    a, width = job.arrays, job.arrays.halves.shape[1]
    block = min(1 << plan.shift, job.tuning["block"] if width <= 64 else 64)
    skim_kernel[(blocks(count, TILE), plan.groups_of(n) // RUN)](
        *(a.halves, a.offsets, a.query_halves, a.query_offsets, a.minima, top, plan.groups),
        *(width, plan.shift, RUN, TILE, block, _columns(width)),
        num_warps=job.tuning["warps"],
    )
