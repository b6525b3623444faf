"""A parallel loop over queries and slabs, each with a sorted list. Runs on a CPU too."""

import taichi as ti

from crosskernel.kit import Buffer, Job, blocks

from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

GPU_LISTS, CPU_LISTS = 1024, 128  # For each multiprocessor or core.
MOST_HELD = 256  # Of a query's columns, in a thread's own vector. Longer ones compile very slowly.
Array = ti.types.ndarray()


@ti.func
def insert(distances: ti.template(), indices: ti.template(), slab, q, distance, index):
    """Returns whether the list had a place for it."""
    k = distances.shape[2]
    j = k
    while j > 0:
        held, held_index = distances[slab, q, j - 1], indices[slab, q, j - 1]
        if held < distance or (held == distance and held_index <= index):
            break
        if j < k:
            distances[slab, q, j], indices[slab, q, j] = held, held_index
        j -= 1
    if j < k:
        distances[slab, q, j], indices[slab, q, j] = distance, index
    return j < k


@ti.kernel
def search(
    references: Array,
    queries: Array,
    distances: Array,
    indices: Array,
    first: ti.i32,
    d: ti.template(),
):
    """A thread owns a query and a slab of references. Slabs are interleaved, so that neighbouring
    threads read the same reference or neighbouring ones."""
    n, slabs, k = references.shape[0], distances.shape[0], distances.shape[2]
    held = ti.static(d if d < MOST_HELD else MOST_HELD)
    for slab, q, j in distances:
        if first == 0:
            distances[slab, q, j], indices[slab, q, j] = ti.math.inf, -1
    for slab, q in ti.ndrange(slabs, queries.shape[0]):
        query, furthest = ti.Vector.zero(ti.f32, held), distances[slab, q, k - 1]
        for j in range(held):
            query[j] = queries[q, j]
        for turn in range((n - slab + slabs - 1) // slabs):
            i, total = slab + turn * slabs, 0.0
            for j in range(held):
                total += (references[i, j] - query[j]) ** 2
            for j in range(held, d):
                total += (references[i, j] - queries[q, j]) ** 2
            if ti.sqrt(total) < furthest:
                insert(distances, indices, slab, q, ti.sqrt(total), first + i)
                furthest = distances[slab, q, k - 1]


@ti.kernel
def merge(distances: Array, indices: Array, slabs: ti.i32, kept: ti.i32):
    """The lists from slab `kept` on are merged into those before it, one into each."""
    for slab, q in ti.ndrange(slabs - kept, distances.shape[1]):
        for j in range(distances.shape[2]):
            distance, index = distances[kept + slab, q, j], indices[kept + slab, q, j]
            if not insert(distances, indices, slab, q, distance, index):
                break


@ti.kernel
def finish(list_distances: Array, list_indices: Array, distances: Array, indices: Array):
    for q, j in distances:
        distances[q, j], indices[q, j] = list_distances[0, q, j], list_indices[0, q, j]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    each = GPU_LISTS if job.hardware.capability or job.hardware.adapter else CPU_LISTS
    shape = (count_slabs(job, each * job.hardware.processors), *job.shapes["indices"])
    return {"list_distances": Buffer(shape), "list_indices": Buffer(shape, "int32")}


def run(job: Job[Params]) -> None:
    a, d = job.arrays, job.shapes["queries"][1]
    slabs, lists = a.list_indices.shape[0], (a.list_distances, a.list_indices)
    with job.stage("search"):
        for first, references in numbered_chunks(job):
            search(references, a.queries, *lists, first, d)
    with job.stage("merge"):
        while slabs > 1:
            kept = blocks(slabs, 2)
            merge(*lists, slabs, kept)
            slabs = kept
        finish(*lists, a.distances, a.indices)
