"""Three passes, with a program per block of terms."""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .workload import Params

TUNABLE = {"block": (1024, 512, 4096)}


# The three passes: sum each block of terms, scan those totals, and scan each block from its offset.
@triton.jit
def sum_blocks(terms, totals, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(totals + tl.program_id(0), tl.sum(tl.load(terms + i, mask=i < count, other=0)))


# One program replaces each total with the sum of those before it.
@triton.jit
def scan_totals(totals, blocks, BLOCK: tl.constexpr):
    start, carry = 0, 0
    while start < blocks:
        i = start + tl.arange(0, BLOCK)
        own = tl.load(totals + i, mask=i < blocks, other=0)
        tl.store(totals + i, carry + tl.cumsum(own) - own, mask=i < blocks)
        start, carry = start + BLOCK, carry + tl.sum(own)


@triton.jit
def scan_blocks(terms, totals, sums, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    own = tl.load(terms + i, mask=i < count, other=0)
    tl.store(sums + i, tl.load(totals + tl.program_id(0)) + tl.cumsum(own), mask=i < count)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"totals": Buffer((blocks(job.shapes["terms"][0], job.tuning["block"]),), "int32")}


def run(job: Job[Params]) -> None:
    terms, totals, sums = job.arrays.terms, job.arrays.totals, job.arrays.sums
    count, grid, block = len(terms), len(totals), job.tuning["block"]
    sum_blocks[(grid,)](terms, totals, count, BLOCK=block)
    scan_totals[(1,)](totals, grid, BLOCK=block)
    scan_blocks[(grid,)](terms, totals, sums, count, BLOCK=block)
