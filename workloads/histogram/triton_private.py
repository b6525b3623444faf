"""Each program counts by itself with `tl.histogram`, so that global memory takes few atomics."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .triton_simple import clear
from .workload import Params

TUNABLE = {"block": (2048, 1024, 4096), "programs_each": (16, 4, 8)}


# A program takes every so-many-th block, and keeps its counts in registers until the end. Bytes
# past the end are loaded as zeros, and taken off that bin again.
@triton.jit
def histogram(values, counts, count, BLOCK: tl.constexpr):
    bins, own = tl.arange(0, 256), tl.zeros((256,), tl.int32)
    first = tl.program_id(0) * BLOCK
    while first < count:
        i = first + tl.arange(0, BLOCK)
        own += tl.histogram(tl.load(values + i, mask=i < count, other=0).to(tl.int32), 256)
        own -= tl.where(bins == 0, tl.maximum(first + BLOCK - count, 0), 0)
        first += tl.num_programs(0) * BLOCK
    tl.atomic_add(counts + bins, own, sem="relaxed")


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    block = interpreter_block(job.tuning["block"], len(values))
    most = job.hardware.processors * job.tuning["programs_each"]
    clear[(1,)](counts)
    histogram[(min(blocks(len(values), block), most),)](values, counts, len(values), block)
