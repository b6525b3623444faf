"""A program per block of rows, which steps along all of them together."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .workload import Params

TUNABLE = {"block": (128, 256, 512)}


# Each element of the block owns one row, and sums its terms in order. The program takes as many
# steps as its longest row has entries, and the rows that have ended are masked.
@triton.jit(do_not_specialize=["rows"])
def multiply(starts, columns, values, x, y, rows, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    i = tl.load(starts + row, mask=row < rows, other=0)
    stop = tl.load(starts + row + 1, mask=row < rows, other=0)
    total, steps = tl.zeros((BLOCK,), y.dtype.element_ty), tl.max(stop - i)
    while steps > 0:
        column = tl.load(columns + i, mask=i < stop, other=0)
        value = tl.load(values + i, mask=i < stop, other=0)
        total += value * tl.load(x + column, mask=i < stop, other=0)
        i, steps = tl.minimum(i + 1, stop), steps - 1
    tl.store(y + row, total, mask=row < rows)


def run(job: Job[Params]) -> None:
    a, rows = job.arrays, len(job.arrays.y)
    block = interpreter_block(job.tuning["block"], rows)
    multiply[(blocks(rows, block),)](a.starts, a.columns, a.values, a.x, a.y, rows, block)
