"""Two plain loops, the outer one shared among the threads."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    compiled = kernels(T=dtypes.to_c(source.dtype))
    for _ in range(job.params.launches):
        compiled.transpose(source, target, *source.shape, job.params.turns)
