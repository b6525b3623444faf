"""A program for each tile of c."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .workload import Params

FORCED_DIFFERENCE = "Triton works on tiles, which it stages in shared memory for tensor cores"
TILE = 32


# A program owns a TILE × TILE square of c. It walks along a's rows and down b's columns, 32
# elements at a time. "ieee" keeps float32 from being rounded to TF32.
@triton.jit
def multiply(a, b, c, m, n, K: tl.constexpr, TILE: tl.constexpr):
    across = tl.cdiv(n, TILE)
    rows = tl.program_id(0) // across * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0) % across * TILE + tl.arange(0, TILE)[None, :]
    sums = tl.zeros((TILE, TILE), tl.float32)
    for first in range(0, K, 32):
        i = first + tl.arange(0, 32)
        x = tl.load(a + rows * K + i[None, :], mask=(rows < m) & (i[None, :] < K), other=0.0)
        y = tl.load(b + i[:, None] * n + columns, mask=(i[:, None] < K) & (columns < n), other=0.0)
        sums = tl.dot(x, y, sums, input_precision="ieee")
    tl.store(c + rows * n + columns, sums, mask=(rows < m) & (columns < n))


def uses_tensor_cores(job: Job[Params]) -> bool:
    return job.dtypes["c"] != "float32"


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    m, n = c.shape
    multiply[(blocks(m, TILE) * blocks(n, TILE),)](a, b, c, m, n, len(b), TILE)
