"""Programs take a block of points and one component at a time, with the shares in memory."""

from typing import Any

import triton
import triton.language as tl

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .finish_triton import finish_kernel, finisher, state_buffers
from .steps import iterate, shares_buffer, total_rows
from .workload import Params

TUNABLE = {"elements": (2048, 1024, 4096)}  # In a block of points.
LEAST_SIDE = 16  # Of a tile in `tl.dot`.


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
    COLUMNS: tl.constexpr,
):
    # A program owns a block of points. It scores them against each component in turn, keeping a
    # running log-sum-exp, and then turns the stored scores into shares.
    p = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    i, j = tl.arange(0, COLUMNS)[:, None], tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(points + p[:, None] * D + j, mask=(p[:, None] < n) & (j < D), other=0.0)
    top, total = tl.full([BLOCK], float("-inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    for c in tl.range(K, num_stages=1):
        gaps = tile - tl.load(model + (1 + j) * K + c, mask=j < D, other=0.0)
        if FULL:
            cells = model + (1 + D + j * D + i) * K + c
            transposed = tl.load(cells, mask=(i < D) & (j < D), other=0.0)
            whitened = tl.dot(gaps, transposed, input_precision="ieee")
        else:
            whitened = gaps * tl.load(model + (1 + D + j) * K + c, mask=j < D, other=0.0)
        score = tl.load(model + c) - tl.sum(whitened * whitened, axis=1)
        score = tl.where(p < n, score, 0.0)
        tl.store(shares + c * n + p, score, mask=p < n)
        higher = tl.maximum(top, score)
        top, total = higher, total * tl.exp(top - higher) + tl.exp(score - higher)
    tl.debug_barrier()  # A score may be read by another thread than wrote it.
    for c in range(K):
        score = tl.load(shares + c * n + p, mask=p < n, other=0.0)
        tl.store(shares + c * n + p, tl.exp(score - top) / total, mask=p < n)
    own = tl.where(p < n, top + tl.log(total), 0.0).to(tl.float64)
    tl.atomic_add(log_likelihoods + step, tl.sum(own) / rows, sem="relaxed")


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
    COLUMNS: tl.constexpr,
):
    # A program adds one block of points to one component's sums. Those are float64, since a
    # float32 stops growing long before a million points are added.
    c, columns = tl.program_id(0) % K, tl.arange(0, COLUMNS)
    p = (tl.program_id(0) // K).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    i, j = columns[:, None], columns[None, :]
    tile = tl.load(points + p[:, None] * D + j, mask=(p[:, None] < n) & (j < D), other=0.0)
    gaps = tile - tl.load(model + (1 + j) * K + c, mask=j < D, other=0.0)
    share = tl.load(shares + c * n + p, mask=p < n, other=0.0)
    weighted = share[:, None] * gaps
    firsts = sums + (1 + columns) * K + c
    tl.atomic_add(sums + c, tl.sum(share).to(tl.float64), sem="relaxed")
    tl.atomic_add(firsts, tl.sum(weighted, axis=0).to(tl.float64), columns < D, "relaxed")
    if FULL:
        seconds = tl.dot(tl.trans(weighted), gaps, input_precision="ieee").to(tl.float64)
        tl.atomic_add(sums + (1 + D + i * D + j) * K + c, seconds, (i < D) & (j <= i), "relaxed")
    else:
        seconds = tl.sum(weighted * gaps, axis=0).to(tl.float64)
        tl.atomic_add(firsts + D * K, seconds, columns < D, "relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {**state_buffers(job), "shares": shares_buffer(job, job.shapes["start"][0])}


def run(job: Job[Params]) -> None:
    a, rows = job.arrays, total_rows(job)
    k, d = job.shapes["start"][0], job.shapes["points"][1]
    columns = max(LEAST_SIDE, triton.next_power_of_2(d))
    block = max(LEAST_SIDE, job.tuning["elements"] // columns)
    constants = (d, k, job.params.full, block, columns)

    def expect(points: Any, step: int) -> None:
        n = len(points)
        expect_kernel[(blocks(n, block),)](
            points, a.model, a.shares, a.log_likelihoods, step, rows, n, *constants
        )

    def maximise(points: Any) -> None:
        n = len(points)
        maximise_kernel[(blocks(n, block) * k,)](points, a.model, a.shares, a.sums, n, *constants)

    finish = finisher(job, rows, lambda programs, *rest: finish_kernel[(programs,)](*rest))
    iterate(job, finish, expect, maximise)
