"""A program per block of elements."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .workload import Params

TUNABLE = {"block": (1024, 128, 256, 512, 2048, 4096)}


# A program owns BLOCK neighbouring elements. The compiler shares them among its threads, each of
# which has several loads under way at once. The last block may reach past the end, hence the mask.
@triton.jit
def add(a, b, c, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < count
    tl.store(c + i, tl.load(a + i, mask=inside) + tl.load(b + i, mask=inside), mask=inside)


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    count, block = len(c), job.tuning["block"]
    add[(blocks(count, block),)](a, b, c, count, BLOCK=block)
