"""Skim each group of references down to its least distance, by a float32 matrix product if there
are many queries; then a block per query settles the few groups that matter. One call does both."""

import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher

from .groups import padded, plan_for, require_limits
from .parts import product_taichi
from .parts.layout_taichi import AHEAD, FAR, Array, Layout, exchanged, measure
from .parts.settle_taichi import settle
from .walk import numbered_chunks
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "groups": (8192, 4096, 2048),  # More cost memory for minima; fewer, longer ones to settle.
    "depth": (32, 16),  # Columns of a product in shared memory at once.
    "settlers": (256, 128),  # Threads for each of many queries. Each of few gets 512.
}
MAX_K = 1024  # The pool and the chosen groups fit the 48 KiB that Taichi gives a block.
SHARING = 4  # Queries measured against each row that is read, by direct differences.


@ti.func
def counting(count: ti.template()):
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
    """A warp owns a group and a few queries. It streams the group once, with several loads in
    flight, and needs neither shared memory nor a barrier."""
    sharing, lanes = ti.static(layout.sharing, layout.lanes)
    ti.loop_config(block_dim=256)
    for thread in range((count + sharing - 1) // sharing * groups * 32):
        tiles, lane = (count + sharing - 1) // sharing, thread & 31
        group, tile = (thread >> 5) // tiles, (thread >> 5) % tiles
        asked = top + ti.min(tile * sharing + counting(sharing), count - 1)
        least = ti.Vector([FAR * FAR] * sharing)
        start, last = group << shift, min((group + 1) << shift, references.shape[0]) - 1
        while start <= last:
            rows = ti.min(start + (32 * counting(AHEAD) + lane) // lanes, last)
            sums = measure(references, rows, queries, asked, lane, layout)
            for q in ti.static(range(sharing)):
                least[q] = min(least[q], sums[q, :].min())
            start += 32 // lanes * AHEAD
        for q in ti.static(range(sharing)):
            for bit in ti.static(range(lanes.bit_length() - 1, 5)):
                least[q] = min(least[q], exchanged(least[q], 1 << bit))
            if lane == 0:
                minima[asked[q] - top, group] = least[q]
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
