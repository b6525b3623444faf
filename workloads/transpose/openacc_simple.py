"""A parallel loop over the elements."""

from crosskernel.kit import Job, OpenACC, dtypes

from .workload import Params

kernels = OpenACC(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    compiled = kernels(T=dtypes.to_c(source.dtype))
    for _ in range(job.params.launches):
        compiled.transpose(source, target, *source.shape, job.params.turns)
