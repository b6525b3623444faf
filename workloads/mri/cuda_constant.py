"""The packed samples go through constant memory, 2,048 to a launch."""

from typing import Any

from crosskernel.kit import Job, Kernels

from .parts.batches_cuda import run_in_batches, scratch
from .workload import Params

__all__ = ["run", "scratch"]

TUNABLE = {"block": (1024, 64, 128, 256, 512)}


def run(job: Job[Params]) -> dict[str, Any]:
    return run_in_batches(job, Kernels(__file__))
