"""A lane per point, and private sums per slab of rows.

A lane labels one point. Then a lane adds up one column of one slab of rows, into sums that no other
lane touches, so no atomics are needed. The sums are float64, since a float32 stops growing long
before a million points are added.
"""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .lloyd import lloyd
from .slabs import SLAB_ROWS, slab_buffers
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512)}


@triton.jit
def squared_distance(point, centre, D: tl.constexpr):
    total = tl.zeros(point.shape, tl.float32)
    for j in range(D):
        difference = tl.load(point + j) - tl.load(centre + j)
        total += difference * difference
    return total


@triton.jit
def begin_kernel(
    start, centres, sums, changed, inertia, cells, k, D: tl.constexpr, BLOCK: tl.constexpr
):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(centres + at, tl.load(start + at, mask=at < k * D), mask=at < k * D)
    tl.store(sums + at, 0.0, mask=at < cells)
    tl.store(changed, 0)
    tl.store(inertia, 0.0)


@triton.jit
def label_kernel(
    points, centres, labels, changed, mark, n, K: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr
):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    point = points + tl.minimum(i, n - 1) * D  # Lanes past the end read the last row.
    least = tl.full([BLOCK], float("inf"), tl.float32)
    best = tl.zeros([BLOCK], tl.int32)
    for c in range(K):
        distance = squared_distance(point, centres + c * D, D)
        best = tl.where(distance < least, c, best)
        least = tl.minimum(distance, least)
    if mark != 0:
        moved = (i < n) & (tl.load(labels + i, mask=i < n, other=0) != best)
        tl.store(changed, mark, mask=tl.sum(moved) > 0)
    tl.store(labels + i, best, mask=i < n)


@triton.jit
def accumulate_kernel(
    points, labels, sums, slabs, n, K: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr
):
    # Column D counts the points.
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    slab, j, rows = at // (D + 1), at % (D + 1), (n + slabs - 1) // slabs
    row = 0
    while row < rows:
        i = slab.to(tl.int64) * rows + row
        own = tl.load(labels + i, mask=i < n, other=0)
        value = tl.load(points + i * D + j, mask=(i < n) & (j < D), other=1.0)
        cell = sums + (slab * K + own) * (D + 1) + j
        tl.store(cell, tl.load(cell, mask=i < n, other=0.0) + value, mask=i < n)
        row += 1


@triton.jit
def merge_kernel(sums, totals, SLABS: tl.constexpr, CELLS: tl.constexpr, BLOCK: tl.constexpr):
    # A lane adds up one sum over all slabs, and clears it for the next pass.
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.zeros([BLOCK], tl.float64)
    for slab in range(SLABS):
        total += tl.load(sums + slab * CELLS + at, mask=at < CELLS, other=0.0)
        tl.store(sums + slab * CELLS + at, 0.0, mask=at < CELLS)
    tl.store(totals + at, total, mask=at < CELLS)


@triton.jit
def update_kernel(
    centres, chosen_by, sizes, totals, K: tl.constexpr, D: tl.constexpr, BLOCK: tl.constexpr
):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    c, j = at // D, at % D
    count = tl.load(totals + c * (D + 1) + D, mask=c < K, other=0.0)
    total = tl.load(totals + c * (D + 1) + j, mask=c < K, other=0.0)
    tl.store(chosen_by + at, tl.load(centres + at, mask=c < K), mask=c < K)
    tl.store(centres + at, total / tl.maximum(count, 1.0), mask=count > 0)
    tl.store(sizes + c, count.to(tl.int32), mask=(c < K) & (j == 0))


@triton.jit
def measure_kernel(points, centres, labels, inertia, n, D: tl.constexpr, BLOCK: tl.constexpr):
    # A lane adds up the squared distances of every (programs × BLOCK)th row.
    first, total = tl.program_id(0).to(tl.int64) * BLOCK, tl.zeros([BLOCK], tl.float64)
    while first < n:
        i = first + tl.arange(0, BLOCK)
        own = tl.load(labels + i, mask=i < n, other=0)
        distance = squared_distance(points + tl.minimum(i, n - 1) * D, centres + own * D, D)
        total += tl.where(i < n, distance, 0.0)
        first += tl.num_programs(0) * BLOCK
    tl.atomic_add(inertia, tl.sum(total), sem="relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    (k, d), slabs = job.shapes["start"], len(a.sums)
    cells = k * (d + 1)

    def launch(kernel: Any, lanes: int, *arguments: Any) -> None:
        # One thread for each lane, so that a lane always reads back what its own thread stored.
        kernel[(blocks(lanes, block),)](*arguments, block, num_warps=block // 32)

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        launch(label_kernel, n, points, a.centres, labels, a.changed, mark, n, k, d)
        launch(accumulate_kernel, slabs * (d + 1), points, labels, a.sums, slabs, n, k, d)

    def update() -> None:
        launch(merge_kernel, cells, a.sums, a.totals, slabs, cells)
        launch(update_kernel, k * d, a.centres, a.chosen_by, a.sizes, a.totals, k, d)

    def measure(points: Any, labels: Any) -> None:
        n = len(points)
        launch(measure_kernel, blocks(n, SLAB_ROWS), points, a.centres, labels, a.inertia, n, d)

    state = (a.start, a.centres, a.sums, a.changed, a.inertia)
    launch(begin_kernel, slabs * cells, *state, slabs * cells, k, d)
    return lloyd(job, assign, update, measure, a.sums)
