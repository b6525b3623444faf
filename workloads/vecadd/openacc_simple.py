"""One parallel loop."""

from crosskernel.kit import Job, OpenACC

from .workload import Params

kernels = OpenACC(__file__)


def run(job: Job[Params]) -> None:
    kernels.add(job.arrays.a, job.arrays.b, job.arrays.c, len(job.arrays.c))
