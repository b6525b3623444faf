"""A thread per body, which reads every other body from global memory."""

from crosskernel.kit import Job, Kernels, blocks

from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, block, n = job.arrays, job.tuning["block"], job.shapes["bodies"][0]
    kernels.accelerate[blocks(n, block), block](a.bodies, a.accelerations, n, job.params.softening)
