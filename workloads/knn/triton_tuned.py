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
    # The most groups. More take more memory for minima; fewer are longer to measure again.
    "groups": (8192, 4096, 2048),
    "block": (64, 128),  # References multiplied at a time.
    "warps": (4, 8),  # Warps in a program of `skim_product`.
    "settlers": (8, 4),  # Warps in a program of `settle`.
}
MAX_K = 1024  # A list lives in registers.
# Queries that share each load of a reference, when skimming by direct differences.
SHARING = 8
DIRECT_ELEMENTS, SETTLE_ELEMENTS = 1024, 4096  # Coordinates in a tile of each kernel.
TAKEN = tl.constexpr(2**31 - 1)  # Marks a group as done: it is above the bits of any distance.


@triton.jit
def measure(references, rows, query, D: tl.constexpr, COLUMNS: tl.constexpr):
    """The squared distance from one query to each of `rows`, COLUMNS coordinates at a time."""
    squares = tl.zeros([rows.shape[0], COLUMNS], tl.float32)
    for start in range(0, D, COLUMNS):
        j = start + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(references + rows[:, None] * D + j, mask=j < D, other=0.0)
        gaps = tile - tl.load(query + j, mask=j < D, other=0.0)
        squares = tl.fma(gaps, gaps, squares)
    return tl.sum(squares, axis=1)


@triton.jit(do_not_specialize=["top", "count", "n", "pitch"])
def skim_direct(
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
    # Skimming for few queries, where reading the references is the cost. A program owns one group
    # and SHARING queries. It reads the group once, with all of a tile's loads in flight together,
    # and keeps a running minimum for each query. It is one warp, so its reductions need no barrier.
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
def limit_for(best, squared_norm, scale, D: tl.constexpr, UNIT: tl.constexpr):
    """The greatest minimum that a group can have and still improve the list `best`, as float bits.

    It is the list's furthest distance, widened by the error bound of groups.py and squared.
    """
    EPSILON: tl.constexpr = (D + 8) * 2.0**-21
    # The terms in D**0.5 allow for underflow: of float32's squares, and of float16's coordinates.
    x = tl.minimum((distances_of(tl.max(best)) + D**0.5 * 2.0**-61) * scale, 1e18)
    rounding = 2 * UNIT * (tl.sqrt(squared_norm) + D**0.5 * 2.0**-13)
    limit = (tl.sqrt(x * x + 3 * EPSILON * squared_norm) + rounding) * (1 + 2 * UNIT + 2 * EPSILON)
    return (limit * limit).to(tl.int32, bitcast=True)


@triton.jit(do_not_specialize=["top", "first", "n"])
def settle(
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
    # A program owns one query, and holds its list in registers. It measures groups exactly, in the
    # order of their minima, and stops at the first that cannot improve the list. That is usually
    # after few more than k groups.
    q, groups = top + tl.program_id(0), tl.arange(0, GROUPS)
    UNIT: tl.constexpr = 0.0 if frame is None else 1.02 * 2.0**-11
    squared_norm, scale = 0.0, 1.0
    if frame is not None:
        squared_norm, scale = -2 * tl.load(query_offsets + q), tl.load(frame + D)
    skimmed = tl.load(minima + tl.program_id(0) * pitch + groups, mask=groups < pitch, other=0.0)
    # Replace a minimum's low bits with its group's number, so that one tl.min finds both the next
    # minimum and its group. That only rounds minima down, so no group is missed.
    waiting = skimmed.to(tl.int32, bitcast=True) & -GROUPS | groups
    waiting = tl.where(groups <= (n - 1) >> SHIFT, waiting, TAKEN)
    best = load_list(distances + q * K, indices + q * K, first, K, PLACES)
    least = tl.min(waiting)
    while least & -GROUPS <= limit_for(best, squared_norm, scale, D, UNIT):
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
                    skim_direct[(blocks(count, sharing), blocks(n, rows))](
                        *(references, a.queries, a.minima, top, count, n, plan.groups),
                        *(d, plan.shift, sharing, min(rows, DIRECT_ELEMENTS // columns), columns),
                        num_warps=1,
                    )
            with job.stage("settle"):
                settle[(count,)](
                    *(references, a.queries, a.minima, *framing, a.distances, a.indices),
                    *(top, first, n, plan.groups, d, k, places_for(k), plan.shift),
                    triton.next_power_of_2(plan.groups),
                    *(min(rows, SETTLE_ELEMENTS // columns), columns),
                    num_warps=job.tuning["settlers"],
                    # With fused multiply-adds, lanes that share a row could round its sum
                    # differently, and disagree on its key.
                    enable_fp_fusion=False,
                )
