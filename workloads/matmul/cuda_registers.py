"""A thread keeps 8 × 8 sums in registers, so it reads shared memory an eighth as much."""

from crosskernel.kit import Job, Kernels

from .parts.tilings_cuda import BY_THREADS, run_rung
from .workload import Params

TUNABLE = {"depth": (8, 16, 32)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    run_rung(job, kernels, BY_THREADS._replace(depth=job.tuning["depth"]), PACK=1)
