"""Skim each group of references down to its least distance, on tensor cores if there are many
queries; then a program per query settles groups in float32, nearest first."""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .groups import plan_for, require_limits
from .parts import product_triton
from .parts.lists_triton import (
    NEVER,
    absorb,
    distances_of,
    keys_of,
    load_list,
    places_for,
    store_list,
)
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {
    "groups": (8192, 4096, 2048),  # More cost memory for minima; fewer, longer ones to settle.
    "block": (64, 128),  # References multiplied at a time.
    "warps": (4, 8),  # Of a program that multiplies.
    "settlers": (8, 4),  # Warps of a program that settles.
}
MAX_K = 1024  # A list lives in registers.
SHARING = 8  # Queries measured against each row that is read, by direct differences.
DIRECT_ELEMENTS, SETTLE_ELEMENTS = 1024, 4096  # In a tile.
TAKEN = tl.constexpr(2**31 - 1)  # Above the bits of every distance.


@triton.jit
def measure(references, rows, query, D: tl.constexpr, COLUMNS: tl.constexpr):
    """Squared distances by direct differences."""
    squares = tl.zeros([rows.shape[0], COLUMNS], tl.float32)
    for start in range(0, D, COLUMNS):
        j = start + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(references + rows[:, None] * D + j, mask=j < D, other=0.0)
        gaps = tile - tl.load(query + j, mask=j < D, other=0.0)
        squares = tl.fma(gaps, gaps, squares)
    return tl.sum(squares, axis=1)


@triton.jit(do_not_specialize=["top", "count", "n", "pitch"])
def skim_kernel(
    references,
    queries,
    minima,
    top,
    count,
    n,
    pitch,
    D: tl.constexpr,
    SHIFT: tl.constexpr,
    SHARING: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program is one warp, so it needs no barrier. It owns a group and a few queries, and streams
    # the group once, with all of a tile's loads in flight together.
    places, group = tl.arange(0, SHARING), tl.program_id(1)
    first = tl.program_id(0) * SHARING
    least = tl.full([SHARING], float("inf"), tl.float32)
    for start in range(0, 1 << SHIFT, BLOCK):
        rows = tl.minimum((group << SHIFT) + start + tl.arange(0, BLOCK), n - 1)
        for place in tl.static_range(SHARING):
            query = queries + (top + tl.minimum(first + place, count - 1)) * D
            nearest = tl.min(measure(references, rows, query, D, COLUMNS))
            least = tl.where(places == place, tl.minimum(least, nearest), least)
    tl.store(minima + (first + places) * pitch + group, least, mask=first + places < count)


@triton.jit
def limit_for(best, length, scale, D: tl.constexpr, UNIT: tl.constexpr):
    """The bits of the most that a reference may have been skimmed at, if it belongs in the list."""
    EPSILON: tl.constexpr = (D + 8) * 2.0**-21
    # Underflow adds a little to each bound: of float32's squares, and of float16's coordinates.
    x = tl.minimum((distances_of(tl.max(best)) + D**0.5 * 2.0**-61) * scale, 1e18)
    moved = 2 * UNIT * (tl.sqrt(length) + D**0.5 * 2.0**-13)
    limit = (tl.sqrt(x * x + 3 * EPSILON * length) + moved) * (1 + 2 * UNIT + 2 * EPSILON)
    return (limit * limit).to(tl.int32, bitcast=True)


@triton.jit(do_not_specialize=["top", "first", "n"])
def settle_kernel(
    references,
    queries,
    minima,
    query_offsets,
    frame,
    distances,
    indices,
    top,
    first,
    n,
    pitch,
    D: tl.constexpr,
    K: tl.constexpr,
    PLACES: tl.constexpr,
    SHIFT: tl.constexpr,
    GROUPS: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a query. It measures groups in the order of their minima, and stops at the
    # first that cannot improve the list. A minimum's low bits are given over to its group's number.
    q, groups = top + tl.program_id(0), tl.arange(0, GROUPS)
    UNIT: tl.constexpr = 0.0 if frame is None else 1.02 * 2.0**-11
    length, scale = 0.0, 1.0
    if frame is not None:
        length, scale = -2 * tl.load(query_offsets + q), tl.load(frame + D)
    skimmed = tl.load(minima + tl.program_id(0) * pitch + groups, mask=groups < pitch, other=0.0)
    waiting = skimmed.to(tl.int32, bitcast=True) & -GROUPS | groups
    waiting = tl.where(groups <= (n - 1) >> SHIFT, waiting, TAKEN)
    best = load_list(distances + q * K, indices + q * K, first, K, PLACES)
    least = tl.min(waiting)
    while least & -GROUPS <= limit_for(best, length, scale, D, UNIT):
        for start in range(0, 1 << SHIFT, BLOCK):
            rows = ((least & GROUPS - 1) << SHIFT) + start + tl.arange(0, BLOCK)
            squares = measure(references, tl.minimum(rows, n - 1), queries + q * D, D, COLUMNS)
            keys = tl.where(rows < n, keys_of(tl.sqrt_rn(squares), first + rows), NEVER)
            best = absorb(best, keys)
        least = tl.min(tl.where(waiting > least, waiting, TAKEN))
    store_list(best, distances + q * K, indices + q * K, K)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return plan_for(job).product


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return () if plan_for(job).product else ("parts/product_triton.py",)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_limits(job, MAX_K, TUNABLE)
    plan = plan_for(job)
    minima = {"minima": Buffer((plan.batch, plan.groups))}
    return minima | product_triton.scratch(job, plan) if plan.product else minima


def run(job: Job[Params]) -> None:
    a, plan, (m, d), k = job.arrays, plan_for(job), job.shapes["queries"], job.params.k
    columns, rows = min(128, triton.next_power_of_2(d)), 1 << plan.shift
    sharing = min(SHARING, triton.next_power_of_2(m))
    framing = (a.query_offsets, a.frame) if plan.product else (None, None)
    for first, references in numbered_chunks(job):
        n = references.shape[0]
        if plan.product:
            with job.stage("prepare"):
                product_triton.prepare(job, plan, references)
        for top, count in plan.batches():
            with job.stage("skim"):
                if plan.product:
                    product_triton.skim(job, plan, n, top, count)
                else:
                    skim_kernel[(blocks(count, sharing), blocks(n, rows))](
                        *(references, a.queries, a.minima, top, count, n, plan.groups),
                        *(d, plan.shift, sharing, min(rows, DIRECT_ELEMENTS // columns), columns),
                        num_warps=1,
                    )
            with job.stage("settle"):
                settle_kernel[(count,)](
                    *(references, a.queries, a.minima, *framing, a.distances, a.indices),
                    *(top, first, n, plan.groups, d, k, places_for(k), plan.shift),
                    triton.next_power_of_2(plan.groups),
                    *(min(rows, SETTLE_ELEMENTS // columns), columns),
                    num_warps=job.tuning["settlers"],
                    # Or lanes that share a row could round its sum apart, and disagree on its key.
                    enable_fp_fusion=False,
                )
