"""E has a lane for each point and M one for each sum in each slab, with the shares in memory.

`model` and `sums` have a column for each component, as finish_triton.py describes.
"""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .parts.finish_triton import finish_kernel, finisher, state_buffers
from .steps import iterate, shares_buffer, total_rows
from .workload import Params

TUNABLE = {"block": (128, 64, 256), "slab": (1024, 256, 4096)}
FORCED_DIFFERENCE = (
    "Triton has no lone threads, so a whole program factors each covariance, by elimination in "
    "one tile, where CUDA and Taichi give one thread Cholesky's method"
)
TILE_ROWS = 16  # Of a slab, that M loads at a time.


@triton.jit(do_not_specialize=["step", "rows", "n"])
def expect_kernel(
    points,
    model,
    shares,
    log_likelihoods,
    step,
    rows,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    FULL: tl.constexpr,
    BLOCK: tl.constexpr,
):
    # A lane scores one point against every component, and normalises its scores.
    p = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    point = points + tl.minimum(p, n - 1) * D  # Lanes past the end read the last row.
    own = shares + p.to(tl.int64) * K
    top, total = tl.full([BLOCK], float("-inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    for c in range(K):
        mean, matrix = model + K + c, model + (1 + D) * K + c
        distance = tl.zeros([BLOCK], tl.float32)
        for i in range(D):
            gap = tl.load(point + i) - tl.load(mean + i * K)
            whitened = tl.load(matrix + (i * D + i if FULL else i) * K) * gap
            if FULL:
                for j in range(i):
                    gap = tl.load(point + j) - tl.load(mean + j * K)
                    whitened += tl.load(matrix + (i * D + j) * K) * gap
            distance += whitened * whitened
        score = tl.load(model + c) - distance
        tl.store(own + c, score, mask=p < n)
        top = tl.maximum(top, score)
    for c in range(K):
        power = tl.exp(tl.load(own + c, mask=p < n, other=float("-inf")) - top)
        tl.store(own + c, power, mask=p < n)
        total += power
    total = tl.where(p < n, total, 1.0)
    for c in range(K):
        tl.store(own + c, tl.load(own + c, mask=p < n, other=0.0) / total, mask=p < n)
    of_points = tl.where(p < n, top + tl.log(total), 0.0).to(tl.float64)
    tl.atomic_add(log_likelihoods + step, tl.sum(of_points) / rows, sem="relaxed")


@triton.jit(do_not_specialize=["n"])
def maximise_kernel(
    points,
    model,
    shares,
    sums,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    FULL: tl.constexpr,
    BLOCK: tl.constexpr,
    SLAB: tl.constexpr,
    ROWS: tl.constexpr,
):
    # A lane adds up one sum over one slab of rows. The sums are float64, since a float32 stops
    # growing long before a million points are added.
    WIDTH: tl.constexpr = 1 + D + (D * D if FULL else D)
    ACROSS: tl.constexpr = (K * WIDTH + BLOCK - 1) // BLOCK
    at = tl.program_id(0) % ACROSS * BLOCK + tl.arange(0, BLOCK)[None, :]
    c, cell = at // WIDTH, at % WIDTH
    # The columns that this sum multiplies, with -1 for none.
    m = cell - 1 - D
    i, j = tl.where(m < 0, cell - 1, m // D if FULL else m), tl.where(m < 0, -1, m % D)
    wanted = (c < K) & (j <= i)
    mean_i = tl.load(model + (1 + i) * K + c, mask=wanted & (i >= 0), other=0.0)
    mean_j = tl.load(model + (1 + j) * K + c, mask=wanted & (j >= 0), other=0.0)
    total = tl.zeros([ROWS, BLOCK], tl.float64)
    first = (tl.program_id(0) // ACROSS).to(tl.int64) * SLAB
    last = tl.minimum(first + SLAB, n)
    while first < last:
        p = first + tl.arange(0, ROWS)[:, None]
        inside = wanted & (p < last)
        term = tl.load(shares + p * K + c, mask=inside, other=0.0)
        term *= tl.load(points + p * D + i, mask=inside & (i >= 0), other=1.0) - mean_i
        term *= tl.load(points + p * D + j, mask=inside & (j >= 0), other=1.0) - mean_j
        total += term
        first += ROWS
    tl.atomic_add(sums + cell * K + c, tl.sum(total, axis=0)[None, :], wanted, "relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {**state_buffers(job), "shares": shares_buffer(job, job.shapes["start"][0])}


def run(job: Job[Params]) -> None:
    a, rows, block, slab = job.arrays, total_rows(job), job.tuning["block"], job.tuning["slab"]
    k, width = job.shapes["start"]
    constants = (job.shapes["points"][1], k, job.params.full, block)

    def expect(points: Any, step: int) -> None:
        n, arrays = len(points), (points, a.model, a.shares, a.log_likelihoods)
        # One thread for each lane, so that a lane always reads back what its own thread stored.
        expect_kernel[(blocks(n, block),)](
            *arrays, step, rows, n, *constants, num_warps=block // 32
        )

    def maximise(points: Any) -> None:
        n = len(points)
        maximise_kernel[(blocks(n, slab) * blocks(k * width, block),)](
            points, a.model, a.shares, a.sums, n, *constants, slab, TILE_ROWS
        )

    finish = finisher(job, rows, lambda programs, *rest: finish_kernel[(programs,)](*rest))
    iterate(job, finish, expect, maximise)
