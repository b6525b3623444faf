"""A program per block of cells, and a launch per iteration."""

import triton
import triton.language as tl

from crosskernel import kit

from .turns import scratch, turns

__all__ = ["run", "scratch"]

TUNABLE = {"block": (1024, 256, 512, 2048)}


# A program owns BLOCK neighbouring cells. The last block may reach past the end, hence the mask.
@triton.jit
def step(source, target, rows, columns, rate, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i, j = at // columns, at % columns
    inside = i < rows
    centre = tl.load(source + at, mask=inside)
    north = tl.load(source + tl.where(i > 0, at - columns, at), mask=inside)
    south = tl.load(source + tl.where(i < rows - 1, at + columns, at), mask=inside)
    west = tl.load(source + tl.where(j > 0, at - 1, at), mask=inside)
    east = tl.load(source + tl.where(j < columns - 1, at + 1, at), mask=inside)
    tl.store(target + at, centre + rate * (north + south + west + east - 4 * centre), mask=inside)


def run(job: kit.Job) -> None:
    (rows, columns), block = job.shapes["x"], job.tuning["block"]
    grid = (kit.blocks(rows * columns, block),)
    for source, target in turns(job):
        step[grid](source, target, rows, columns, job.params.rate, block)
