"""Tiles four times as long each way, so that each element loaded is used four times as often."""

from crosskernel.kit import Job, blocks

from . import triton_simple
from .workload import Params

TILE, WARPS = 128, 8  # The sums take 64 of each thread's registers.
uses_tensor_cores = triton_simple.uses_tensor_cores


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    m, n = c.shape
    programs = blocks(m, TILE) * blocks(n, TILE)
    triton_simple.multiply[(programs,)](a, b, c, m, n, len(b), TILE, num_warps=WARPS)
