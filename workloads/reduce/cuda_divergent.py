"""A tree in shared memory, so that a block needs only one atomic."""

from crosskernel.kit import Job, Kernels

from .parts.launch_cuda import launch
from .workload import Params

TUNABLE = {"block": (512, 128, 256, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    launch(job, kernels)
