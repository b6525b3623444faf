"""Many terms a thread, so that the tree and the atomic are rarely paid for."""

from crosskernel.kit import Job, Kernels

from .parts.launch_cuda import launch
from .workload import Params

TUNABLE = {"block": (512, 128, 256, 1024), "per_processor": (32, 4, 8, 16)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    launch(job, kernels)
