"""A run of equal bytes is counted in a register, so that a popular bin takes fewer atomics."""

from crosskernel.kit import Job, Kernels

from .parts.launch_cuda import launch
from .workload import Params

TUNABLE = {"block": (1024, 256, 512), "blocks_each": (2, 1, 4, 8)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    launch(job, kernels)
