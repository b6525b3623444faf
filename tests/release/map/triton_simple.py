"""A program per row."""

import triton
import triton.language as tl

from crosskernel import kit

TUNABLE = {"warps": (4, 1, 2, 8)}


# A program holds its whole row. Blocks are powers of two, so a mask hides what lies past its end.
@triton.jit
def apply(x, y, columns, BLOCK: tl.constexpr):
    j = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + j
    row = tl.load(x + at, mask=j < columns, other=0.0)
    tl.store(y + at, 1 / (1 + tl.exp(-row)), mask=j < columns)


def run(job: kit.Job) -> None:
    (rows, columns), warps = job.shapes["x"], job.tuning["warps"]
    block = triton.next_power_of_2(columns)
    apply[(rows,)](job.arrays.x, job.arrays.y, columns, block, num_warps=warps)
