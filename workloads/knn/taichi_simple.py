"""A parallel loop over queries and slabs, each with a sorted list. Runs on a CPU too."""

import taichi as ti

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

GPU_LISTS, CPU_LISTS = 1024, 128  # For each multiprocessor or core.
FOLD = 8  # Slabs merged into one by a call, which costs more than a merge.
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
    """A thread owns a query and a slab of references. Neighbouring threads have the same slab, so
    one read of a reference serves them all."""
    n, slabs, k = references.shape[0], distances.shape[0], distances.shape[2]
    for slab, q, j in distances:
        if first == 0:
            distances[slab, q, j], indices[slab, q, j] = ti.math.inf, -1
    for slab, q in ti.ndrange(slabs, queries.shape[0]):
        rows, furthest = (n + slabs - 1) // slabs, distances[slab, q, k - 1]
        for i in range(slab * rows, min((slab + 1) * rows, n)):
            total = 0.0
            for j in range(d):
                total += (references[i, j] - queries[q, j]) ** 2
            if ti.sqrt(total) < furthest:
                insert(distances, indices, slab, q, ti.sqrt(total), first + i)
                furthest = distances[slab, q, k - 1]


@ti.kernel
def merge(distances: Array, indices: Array, slabs: ti.i32, kept: ti.i32):
    """The slabs from `kept` on are merged into those before it."""
    for slab, q in ti.ndrange(kept, distances.shape[1]):
        for turn in range(1, (slabs - slab + kept - 1) // kept):
            other = slab + turn * kept
            for j in range(distances.shape[2]):
                distance, index = distances[other, q, j], indices[other, q, j]
                if not insert(distances, indices, slab, q, distance, index):
                    break


@ti.kernel
def finish(list_distances: Array, list_indices: Array, distances: Array, indices: Array):
    for q, j in distances:
        distances[q, j], indices[q, j] = list_distances[0, q, j], list_indices[0, q, j]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    each = GPU_LISTS if job.hardware.capability else CPU_LISTS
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
            merge(*lists, slabs, blocks(slabs, FOLD))
            slabs = blocks(slabs, FOLD)
        finish(*lists, a.distances, a.indices)
