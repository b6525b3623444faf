"""A thread keeps 8 × 8 sums in registers, so it reads shared memory an eighth as much."""

from crosskernel.kit import Job, Kernels

from .parts.tilings_cuda import BY_THREADS, run_rung
from .workload import Params

kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    run_rung(job, kernels, BY_THREADS, PACK=1)
