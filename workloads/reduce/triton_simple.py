"""A program per block of terms, and an atomic for each."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .workload import Params

TUNABLE = {"block": (1024, 256, 4096)}


# A program owns BLOCK terms, sums them in float64, and adds that to the total. `tl.sum` stands for
# the tree that CUDA's rungs build by hand.
@triton.jit
def reduce(terms, total, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    loaded = tl.load(terms + i, mask=i < count, other=0)
    tl.atomic_add(total, tl.sum(loaded.to(tl.float64)), sem="relaxed")


def run(job: Job[Params]) -> None:
    terms, total = job.arrays.terms, job.arrays.total
    count = len(terms)
    block = interpreter_block(job.tuning["block"], count)
    job.transfers.fill(total, 0)
    reduce[(blocks(count, block),)](terms, total, count, BLOCK=block)
