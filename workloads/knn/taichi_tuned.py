"""Skim each group of references down to its least distance, by a float32 matrix product if there
are many queries; then a block per query settles the few groups that matter. One call does both."""

import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher

from .groups import padded, plan_for, require_limits
from .parts import product_taichi
from .parts.layout_taichi import AHEAD, FAR, Array, Layout, measure, shuffle_xor
from .parts.settle_taichi import settle
from .walk import numbered_chunks
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    # The most groups. More take more memory for minima; fewer are longer to measure again.
    "groups": (8192, 4096, 2048),
    "depth": (32, 16),  # Columns of a product in shared memory at once.
    # Threads in a block of `settle`. With few queries it is 512, to keep the GPU busy.
    "settlers": (256, 128),
}
# So that `settle` fits the 48 KiB of shared memory that Taichi gives a block.
MAX_K = 1024
# Queries that share each load of a reference, when skimming by direct differences.
SHARING = 4


@ti.func
def arange(count: ti.template()):
    return ti.Vector([i for i in ti.static(range(count))])  # noqa: C416


@TaichiLauncher
@ti.kernel
def search_direct(
    references: Array,
    queries: Array,
    minima: Array,
    distances: Array,
    indices: Array,
    top: ti.i32,
    count: ti.i32,
    first: ti.i32,
    groups: ti.i32,
    shift: ti.i32,
    layout: ti.template(),
):
    """Skims for few queries, where reading the references is the cost, and then settles.

    A warp owns one group and a few queries. It reads the group once, with several loads in flight,
    and keeps a running minimum for each query in registers, so it needs neither shared memory nor a
    barrier.
    """
    sharing, lanes = ti.static(layout.sharing, layout.lanes)
    ti.loop_config(block_dim=256)
    for thread in range((count + sharing - 1) // sharing * groups * 32):
        tiles, lane = (count + sharing - 1) // sharing, thread & 31
        group, tile = (thread >> 5) // tiles, (thread >> 5) % tiles
        query_ids = top + ti.min(tile * sharing + arange(sharing), count - 1)
        least = ti.Vector([FAR * FAR] * sharing)
        start, last = group << shift, min((group + 1) << shift, references.shape[0]) - 1
        while start <= last:
            rows = ti.min(start + (32 * arange(AHEAD) + lane) // lanes, last)
            sums = measure(references, rows, queries, query_ids, lane, layout)
            for q in ti.static(range(sharing)):
                least[q] = min(least[q], sums[q, :].min())
            start += 32 // lanes * AHEAD
        for q in ti.static(range(sharing)):
            for bit in ti.static(range(lanes.bit_length() - 1, 5)):
                least[q] = min(least[q], shuffle_xor(least[q], 1 << bit))
            if lane == 0:
                minima[query_ids[q] - top, group] = least[q]
    settle(references, queries, None, minima, distances, indices, top, count, first, shift, layout)


@TaichiLauncher
@ti.kernel
def search_product(
    table: Array,
    references: Array,
    queries: Array,
    minima: Array,
    distances: Array,
    indices: Array,
    top: ti.i32,
    count: ti.i32,
    first: ti.i32,
    groups: ti.i32,
    shift: ti.i32,
    layout: ti.template(),
):
    product_taichi.skim(queries, table, minima, top, count, groups, shift, layout)
    settle(references, queries, table, minima, distances, indices, top, count, first, shift, layout)


def layout_for(job: Job[Params], product: bool) -> Layout:
    (m, d), tuning = job.shapes["queries"], job.tuning
    settlers = tuning["settlers"] if m > job.hardware.processors else 512
    sharing = min(m, SHARING)
    return Layout(d, job.params.k, product, tuning["groups"], settlers, sharing, tuning["depth"])


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return () if plan_for(job).product else ("parts/product_taichi.py",)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_limits(job, MAX_K, TUNABLE)
    plan = plan_for(job)
    minima = {"minima": Buffer((plan.batch, plan.groups))}
    if not plan.product:
        return minima
    shape = layout_for(job, True).columns + 1, padded(plan.queries) + (plan.groups << plan.shift)
    return minima | {"table": Buffer(shape)}


def run(job: Job[Params]) -> None:
    a, plan = job.arrays, plan_for(job)
    layout = layout_for(job, plan.product)
    for first, references in numbered_chunks(job):
        groups = plan.groups_of(references.shape[0])
        arrays = references, a.queries, a.minima, a.distances, a.indices
        if plan.product:
            with job.stage("prepare"):
                product_taichi.prepare(references, a.queries, a.table, groups << plan.shift, layout)
        for top, count in plan.batches():
            with job.stage("skim and settle"):
                if plan.product:
                    search_product(a.table, *arrays, top, count, first, groups, plan.shift, layout)
                else:
                    search_direct(*arrays, top, count, first, groups, plan.shift, layout)
