"""Each load moves four elements, so fewer instructions compete with the multiply-adds."""

import math

from crosskernel.kit import Job, Kernels

from .parts.tilings_cuda import BY_THREADS, run_rung
from .workload import Params

TUNABLE = {"depth": (8, 16, 32)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    pack = math.gcd(4, *job.shapes["b"])  # A pack must be aligned, and cross no edge.
    run_rung(job, kernels, BY_THREADS._replace(depth=job.tuning["depth"]), PACK=pack)
