"""Tensor cores do the arithmetic, a 16 × 8 × 16 product with each instruction of a warp."""

import math

from crosskernel.kit import Buffer, Job, Kernels, Unavailable

from .parts.tilings_cuda import PTX_TYPES, Tiling, fits_tensor_cores, run_rung
from .workload import Params

DTYPES = ("float16", "bfloat16")  # Tensor cores would round float32 to TF32.
BY_WARPS = Tiling(128, 128, depth=32, own_m=64, own_n=32, threads=256, resident=2)
kernels = Kernels(__file__)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return True


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    if not fits_tensor_cores(job):
        raise Unavailable(f"this card has no mma instruction for {job.dtypes['c']}")
    return {}


def run(job: Job[Params]) -> None:
    pack = math.gcd(8, *job.shapes["b"])  # A pack must be aligned, and cross no edge.
    run_rung(job, kernels, BY_WARPS, PACK=pack, PTX_T=PTX_TYPES[job.dtypes["c"]])
