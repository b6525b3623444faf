"""A copy of the bins for each lane, so that a warp never contends with itself."""

from crosskernel.kit import Job, Kernels

from .parts.launch_cuda import launch
from .workload import Params

TUNABLE = {"block": (1024, 256, 512), "blocks_each": (2, 1, 4, 8), "loads": (2, 1, 4)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    launch(job, kernels(LOADS=job.tuning["loads"]))
