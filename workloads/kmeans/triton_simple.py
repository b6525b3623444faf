"""A program per block of points, with atomic sums in global memory."""

from typing import Any

import triton
import triton.language as tl

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .lloyd import lloyd
from .workload import Params

TUNABLE = {"block": (128, 64, 256)}
CENTRES, COLUMNS = 32, 32  # The most that one tile holds.


@triton.jit
def begin_kernel(
    start, centres, sums, counts, changed, inertia, D: tl.constexpr, COLUMNS: tl.constexpr
):
    c = tl.program_id(0).to(tl.int64)
    for first in range(0, D, COLUMNS):
        j = first + tl.arange(0, COLUMNS)
        tl.store(centres + c * D + j, tl.load(start + c * D + j, mask=j < D), mask=j < D)
        tl.store(sums + c * D + j, 0.0, mask=j < D)
    tl.store(counts + c, 0)
    tl.store(changed, 0)
    tl.store(inertia, 0.0)


@triton.jit
def assign_kernel(
    points,
    centres,
    labels,
    sums,
    counts,
    changed,
    mark,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    BLOCK: tl.constexpr,
    CENTRES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a block of points: it measures them against a tile of centres at a time, and
    # adds each to its nearest centre's sums. The sums are float64, since a float32 stops growing
    # long before a million points are added.
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = rows < n
    least = tl.full([BLOCK], float("inf"), tl.float32)
    best = tl.zeros([BLOCK], tl.int32)
    for first in range(0, K, CENTRES):
        c = first + tl.arange(0, CENTRES)
        distances = tl.zeros([CENTRES, BLOCK], tl.float32)
        for j in range(D):
            point = tl.load(points + rows * D + j, mask=inside, other=0.0)
            centre = tl.load(centres + c * D + j, mask=c < K, other=float("inf"))
            difference = point[None, :] - centre[:, None]
            distances += difference * difference
        distance, nearest = tl.min(distances, axis=0, return_indices=True)
        best = tl.where(distance < least, first + nearest, best)
        least = tl.minimum(distance, least)

    if mark != 0:
        moved = inside & (tl.load(labels + rows, mask=inside, other=0) != best)
        tl.store(changed, mark, mask=tl.sum(moved) > 0)
    tl.store(labels + rows, best, mask=inside)
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)[None, :]
        mask = inside[:, None] & (columns < D)
        tile = tl.load(points + rows[:, None] * D + columns, mask=mask, other=0.0)
        tl.atomic_add(sums + best[:, None] * D + columns, tile.to(tl.float64), mask, "relaxed")
    tl.atomic_add(counts + best, 1, inside, "relaxed")


@triton.jit
def update_kernel(centres, chosen_by, sizes, sums, counts, D: tl.constexpr, COLUMNS: tl.constexpr):
    c = tl.program_id(0).to(tl.int64)
    count = tl.atomic_xchg(counts + c, 0)
    tl.store(sizes + c, count)
    for first in range(0, D, COLUMNS):
        j = first + tl.arange(0, COLUMNS)
        old = tl.load(centres + c * D + j, mask=j < D)
        mean = tl.load(sums + c * D + j, mask=j < D) / tl.maximum(count, 1)
        tl.debug_barrier()  # Several threads may read a value that one of them overwrites.
        tl.store(chosen_by + c * D + j, old, mask=j < D)
        tl.store(centres + c * D + j, tl.where(count > 0, mean, old), mask=j < D)
        tl.store(sums + c * D + j, 0.0, mask=j < D)


@triton.jit
def measure_kernel(points, centres, labels, inertia, n, D: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = rows < n
    own = tl.load(labels + rows, mask=inside, other=0)
    distances = tl.zeros([BLOCK], tl.float64)
    for j in range(D):
        point = tl.load(points + rows * D + j, mask=inside, other=0.0)
        difference = point - tl.load(centres + own * D + j, mask=inside, other=0.0)
        distances += difference * difference
    tl.atomic_add(inertia, tl.sum(distances), sem="relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, d = job.shapes["start"]
    return {
        "sums": Buffer((k, d), "float64"),
        "counts": Buffer((k,), "int32"),
        "changed": Buffer((1,), "int32"),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, block = job.arrays, job.tuning["block"]
    k, d = job.shapes["start"]
    centres = min(CENTRES, triton.next_power_of_2(k))
    columns = min(COLUMNS, triton.next_power_of_2(d))

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        assign_kernel[(blocks(n, block),)](
            points,
            a.centres,
            labels,
            a.sums,
            a.counts,
            a.changed,
            mark,
            n,
            d,
            k,
            block,
            centres,
            columns,
        )

    def update() -> None:
        update_kernel[(k,)](a.centres, a.chosen_by, a.sizes, a.sums, a.counts, d, columns)

    def measure(points: Any, labels: Any) -> None:
        n = len(points)
        measure_kernel[(blocks(n, block),)](points, a.centres, labels, a.inertia, n, d, block)

    begin_kernel[(k,)](a.start, a.centres, a.sums, a.counts, a.changed, a.inertia, d, columns)
    return lloyd(job, assign, update, measure, a.sums, a.counts)
