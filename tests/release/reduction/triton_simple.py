"""A program per tile, with atomic sums."""

import triton
import triton.language as tl

from crosskernel import kit

TUNABLE = {"run": (128, 32, 64, 256)}
WIDTH = 64


# Outputs arrive holding anything at all.
@triton.jit
def clear(sums, columns, WIDTH: tl.constexpr):
    j = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(sums + j, 0.0, mask=j < columns)


# A program owns a tile of RUN rows by WIDTH columns, and adds to each column's sum only once.
@triton.jit
def reduce(x, sums, rows, columns, RUN: tl.constexpr, WIDTH: tl.constexpr):
    i = tl.program_id(0) * RUN + tl.arange(0, RUN)[:, None]
    j = tl.program_id(1) * WIDTH + tl.arange(0, WIDTH)
    inside = (i < rows) & (j[None, :] < columns)
    tile = tl.load(x + i * columns + j[None, :], mask=inside, other=0.0)
    total = tl.sum(tile * tile, axis=0).to(tl.float64)
    tl.atomic_add(sums + j, total, mask=j < columns, sem="relaxed")


def run(job: kit.Job) -> None:
    sums, columns, length = job.arrays.sums, job.shapes["x"][1], job.tuning["run"]
    across = kit.blocks(columns, WIDTH)
    clear[(across,)](sums, columns, WIDTH)
    for (x,) in job.chunks(job.arrays.x):
        reduce[(kit.blocks(len(x), length), across)](x, sums, len(x), columns, length, WIDTH)
    job.merge(sums)
