"""Loads of 16 bytes, several at once, so that memory is kept busy."""

from crosskernel.kit import Job, Kernels

from .parts.launch_cuda import launch
from .workload import Params

TUNABLE = {"block": (512, 128, 256, 1024), "per_processor": (32, 4, 8, 16), "each": (4, 2, 8)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    launch(job, kernels, EACH=job.tuning["each"])
