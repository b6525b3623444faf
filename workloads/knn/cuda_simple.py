"""A thread per query and slab, with a sorted list in global memory; then a tree of merges."""

from crosskernel.kit import Buffer, Job, Kernels, Unavailable, blocks

from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {"block": (256, 64, 128), "lists": (1024, 256, 2048)}  # Lists for a multiprocessor.
MAX_D = 4096  # The driver reserves a query's worth of local memory for every possible thread.
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    if (d := job.shapes["queries"][1]) > MAX_D:
        raise Unavailable(f"{d:,} columns are above its limit of {MAX_D:,}")
    slabs = count_slabs(job, job.tuning["lists"] * job.hardware.processors)
    shape = (slabs, *job.shapes["indices"])
    return {"list_distances": Buffer(shape), "list_indices": Buffer(shape, "int32")}


def run(job: Job[Params]) -> None:
    a, block = job.arrays, job.tuning["block"]
    slabs, m, k = a.list_indices.shape
    module, lists = kernels(D=a.queries.shape[1]), (a.list_distances, a.list_indices)
    with job.stage("search"):
        for first, references in numbered_chunks(job):
            module.search[blocks(slabs * m, block), block](
                references, a.queries, *lists, first, len(references), m, k, slabs
            )
    with job.stage("merge"):
        while slabs > 1:
            kept = blocks(slabs, 2)
            module.merge[blocks(kept * m, block), block](*lists, slabs * m, kept * m, k)
            slabs = kept
        module.finish[blocks(m * k, block), block](*lists, a.distances, a.indices, m * k)
