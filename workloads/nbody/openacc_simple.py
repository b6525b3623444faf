"""A parallel loop over the bodies, with a loop over the others inside it."""

from crosskernel.kit import Job, OpenACC

from .workload import Params

kernels = OpenACC(__file__)


def run(job: Job[Params]) -> None:
    a, n = job.arrays, job.shapes["bodies"][0]
    kernels.accelerate(a.bodies, a.accelerations, n, job.params.softening)
