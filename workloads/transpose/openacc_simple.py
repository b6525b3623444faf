"""A parallel loop over the elements."""

from crosskernel.kit import Job, OpenACC

from .workload import Params

kernels = OpenACC(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    for _ in range(job.params.launches):
        kernels.transpose(source, target, *source.shape, job.params.turns)
