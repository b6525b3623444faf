"""Tuned Triton k-means. The shape picks how points are assigned, its regime.

`few` keeps a few centres in registers, `narrow` keeps points of few columns in registers, and
`product` filters the centres on tensor cores. Each is a module in parts/. All add their points to
one of several copies of the float64 sums, so that atomics seldom meet at one address. The kernels
here are the ones that all three share.
"""

from types import ModuleType
from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher, Unavailable, blocks

from .lloyd import lloyd
from .parts import few_triton, narrow_triton, product_triton
from .parts.tiles_triton import pitch, squared_distances, tile_columns
from .workload import Params

TUNABLE = {
    "copies": (32, 8, 128),  # The most copies of the sums.
    "points": (4, 2, 8),  # `narrow`: the points that a thread holds.
    "settle_elements": (256, 512, 1024),  # `product`: coordinates that a settling warp holds.
}
SUMS_BYTES = 4 << 20  # All copies of the sums stay in the cache, beside the points passing through.
MEASURE_ELEMENTS = 4096
FILES = {
    few_triton: ("parts/few_triton.py",),
    narrow_triton: ("parts/narrow_triton.py",),
    product_triton: ("parts/product_triton.py", "parts/rounding_triton.py"),
}


@triton.jit
def begin_kernel(
    start,
    centres,
    sums,
    changed,
    inertia,
    D: tl.constexpr,
    K: tl.constexpr,
    COPIES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a centre: it copies it from `start`, and clears every copy of its sums.
    c = tl.program_id(0)
    totals = sums + (tl.arange(0, COPIES)[:, None] * K + c) * pitch(D)
    for first in range(0, D + 1, COLUMNS):
        j = first + tl.arange(0, COLUMNS)
        tl.store(centres + c * D + j, tl.load(start + c * D + j, mask=j < D), mask=j < D)
        tl.store(totals + j[None, :], 0.0, mask=j[None, :] <= D)
    tl.store(changed, 0)
    tl.store(inertia, 0.0)


@triton.jit
def update_kernel(
    centres,
    chosen_by,
    sizes,
    sums,
    D: tl.constexpr,
    K: tl.constexpr,
    COPIES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a centre: it merges the copies of its sums, and clears them for the next pass.
    c = tl.program_id(0)
    totals = sums + (tl.arange(0, COPIES)[:, None] * K + c) * pitch(D)
    count = tl.sum(tl.load(totals + D))
    for first in range(0, D, COLUMNS):
        j = first + tl.arange(0, COLUMNS)
        old = tl.load(centres + c * D + j, mask=j < D)
        total = tl.sum(tl.load(totals + j[None, :], mask=j[None, :] < D, other=0.0), axis=0)
        mean = total / tl.maximum(count, 1.0)
        tl.debug_barrier()  # Several threads may read a value that one of them overwrites.
        tl.store(chosen_by + c * D + j, old, mask=j < D)
        tl.store(centres + c * D + j, tl.where(count > 0, mean, old), mask=j < D)
        tl.store(totals + j[None, :], 0.0, mask=j[None, :] < D)
    tl.store(totals + D, 0.0)
    tl.store(sizes + c, count.to(tl.int32))


@triton.jit(do_not_specialize=["n"])
def measure_kernel(
    points, centres, labels, inertia, n, D: tl.constexpr, BLOCK: tl.constexpr, COLUMNS: tl.constexpr
):
    # A program owns a block of points, and adds their squared distances to the inertia at once.
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    own = tl.load(labels + rows, mask=rows < n, other=0)
    distances = squared_distances(
        points, tl.minimum(rows, n - 1), centres, own, rows < n, D, COLUMNS
    )
    tl.atomic_add(inertia, tl.sum(tl.where(rows < n, distances, 0.0).to(tl.float64)), sem="relaxed")


def _regime(job: Job[Params]) -> ModuleType:
    k, d = job.shapes["start"]
    if few_triton.fits(k, d):
        return few_triton
    return narrow_triton if narrow_triton.fits(k, d) else product_triton


def uses_tensor_cores(job: Job[Params]) -> bool:
    return _regime(job) is product_triton


def unused_files(job: Job[Params]) -> list[str]:
    return [name for regime, names in FILES.items() if regime is not _regime(job) for name in names]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, d = job.shapes["start"]
    if (k + 128) * (d + 128) >= 2**31:
        raise Unavailable(f"{k:,} centres of {d:,} columns are too many for 32-bit indices")
    copies = job.tuning["copies"]
    while copies > 1 and copies * k * pitch(d) * 8 > SUMS_BYTES:
        copies //= 2
    return {
        "sums": Buffer((copies, k, pitch(d)), "float64"),
        "changed": Buffer((1,), "int32"),
        **(product_triton.scratch(job) if uses_tensor_cores(job) else {}),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, (k, d) = job.arrays, job.shapes["start"]
    copies, columns = a.sums.shape[0], tile_columns(d)
    merge = TritonLauncher(update_kernel)

    def update() -> None:
        merge(k, a.centres, a.chosen_by, a.sizes, a.sums, d, k, copies, columns)

    def measure(points: Any, labels: Any) -> None:
        n, block = points.shape[0], MEASURE_ELEMENTS // columns
        measure_kernel[(blocks(n, block),)](
            points, a.centres, labels, a.inertia, n, d, block, columns
        )

    begin_kernel[(k,)](a.start, a.centres, a.sums, a.changed, a.inertia, d, k, copies, columns)
    return lloyd(job, _regime(job).assigner(job), update, measure, a.sums)
