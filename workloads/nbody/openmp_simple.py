"""Two plain loops, the outer one shared among the threads."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a, n = job.arrays, job.shapes["bodies"][0]
    kernels.accelerate(a.bodies, a.accelerations, n, job.params.softening)
