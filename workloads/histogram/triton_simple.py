"""A program per block of bytes, and an atomic addition in global memory for each byte."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .workload import Params

TUNABLE = {"block": (1024, 256, 4096)}


@triton.jit
def clear(counts):
    tl.store(counts + tl.arange(0, 256), 0)


# A program owns BLOCK bytes, and adds 1 to each one's bin. The additions are atomic, because other
# programs are adding to the same bins, and so they all take turns.
@triton.jit(do_not_specialize=["count"])
def histogram(values, counts, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(values + i, mask=i < count, other=0).to(tl.int32)
    tl.atomic_add(counts + value, 1, mask=i < count, sem="relaxed")


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    block = interpreter_block(job.tuning["block"], len(values))
    clear[(1,)](counts)
    histogram[(blocks(len(values), block),)](values, counts, len(values), block)
