"""A parallel loop over queries and slabs, with a sorted list for each; then one over queries."""

import numpy as np

from crosskernel.kit import Buffer, Job, OpenMP

from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

LISTS = 16  # For each thread, so that one more or less leaves their shares about even.
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    shape = (count_slabs(job, LISTS * job.hardware.processors), *job.shapes["indices"])
    return {"list_distances": Buffer(shape), "list_indices": Buffer(shape, "int32")}


def run(job: Job[Params]) -> None:
    a = job.arrays
    slabs, m, k = a.list_indices.shape
    module, lists = kernels(D=a.queries.shape[1]), (a.list_distances, a.list_indices)
    a.list_distances[:], a.list_indices[:], a.distances[:], a.indices[:] = np.inf, -1, np.inf, -1
    with job.stage("search"):
        for first, references in numbered_chunks(job):
            module.search(references, a.queries, *lists, first, len(references), m, k, slabs)
    with job.stage("merge"):
        module.merge(*lists, a.distances, a.indices, m, k, slabs)
