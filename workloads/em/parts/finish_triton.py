"""The end of a step in Triton: new components from their sums, factored for the next E.

A row of a mixture is a weight, a mean and a covariance. `sums` and `model` have the same cells but
are transposed, so that neighbouring components are neighbours in memory. `model` gives a log
density as constant − ‖whitening·(x − mean)‖².
"""

import math
from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, Unavailable

from .. import workload
from ..workload import Params

LEAST_COUNT, LEAST_REG = tl.constexpr(workload.LEAST_COUNT), tl.constexpr(workload.LEAST_REG)
LEAST_PIVOT, LOG_TAU = tl.constexpr(workload.LEAST_PIVOT), tl.constexpr(math.log(2 * math.pi))
MOST_FULL, MOST_DIAGONAL = 128, 2048  # Columns: a component has to fit in one program's tile.


@triton.jit
def eliminate(matrix, least, D: tl.constexpr, COLUMNS: tl.constexpr):
    """Gaussian elimination of [matrix | identity], with both halves kept in one tile. Returns the
    pivots, each at least `least`, and the inverse of the unit triangular factor.
    """
    columns = tl.arange(0, COLUMNS)
    i, j = columns[:, None], columns[None, :]
    pivots = tl.full([COLUMNS], 1.0, tl.float64)
    for column in range(D):
        row = tl.sum(tl.where(i == column, matrix, 0.0), axis=0)
        pivot = tl.sum(tl.where(columns == column, tl.maximum(tl.abs(row), least), 0.0))
        pivots = tl.where(columns == column, pivot, pivots)
        factors = row[:, None] * (1 / pivot)
        reduced = tl.where(j == column, -factors, matrix - factors * row[None, :])
        matrix = tl.where(i > column, reduced, matrix)
    return pivots, tl.where(j < i, matrix, (i == j).to(tl.float64))


@triton.jit(do_not_specialize=["step", "rows"])
def finish_kernel(
    start,
    mixture,
    previous,
    model,
    sums,
    log_likelihoods,
    step,
    rows,
    reg,
    D: tl.constexpr,
    K: tl.constexpr,
    FULL: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a component, and holds its covariance as one float64 tile. A diagonal one is a
    # tile of one column.
    c, columns = tl.program_id(0), tl.arange(0, COLUMNS)
    i = columns[:, None]
    j = columns[None, :] if FULL else i
    cells = 1 + D + (i * D + j if FULL else i)
    lower = 1 + D + (tl.maximum(i, j) * D + tl.minimum(i, j) if FULL else i)
    inside, row = (i < D) & (j < D), c * (1 + D + (D * D if FULL else D))
    source = (start if step == 0 else mixture) + row
    weight = tl.load(source)
    mean = tl.load(source + 1 + i, mask=i < D, other=0.0)
    covariance = tl.load(source + cells, mask=inside, other=0.0)
    tl.store(previous + row, weight)
    tl.store(previous + row + 1 + i, mean, mask=i < D)
    tl.store(previous + row + cells, covariance, mask=inside)
    if step > 0:
        count = tl.load(sums + c) + LEAST_COUNT
        shift = tl.load(sums + (1 + i) * K + c, mask=i < D, other=0.0) / count
        across = tl.load(sums + (1 + j) * K + c, mask=j < D, other=0.0) / count
        second = tl.load(sums + lower * K + c, mask=inside, other=0.0) / count
        central = second - shift * across
        variance = tl.abs(central) + tl.maximum(second * LEAST_REG, reg)
        weight, mean = (count / rows).to(tl.float32), (mean + shift).to(tl.float32)
        covariance = tl.where(i == j, variance, central).to(tl.float32)
    tl.debug_barrier()  # Several threads may read a value that one of them overwrites.
    tl.store(mixture + row, weight)
    tl.store(mixture + row + 1 + i, mean, mask=i < D)
    tl.store(mixture + row + cells, covariance, mask=inside)
    tl.store(sums + c, 0.0)
    tl.store(sums + (1 + i) * K + c, 0.0, mask=i < D)
    tl.store(sums + cells * K + c, 0.0, mask=inside)
    tl.store(log_likelihoods + step, 0.0)

    # Factor the covariance into the model that the next E reads.
    pivots = tl.sum(tl.where(i == j, covariance, 0.0), axis=1).to(tl.float64)
    pivots, unit = tl.where(columns < D, pivots, 1.0), 1.0
    if FULL:
        pivots, unit = eliminate(covariance.to(tl.float64), pivots * LEAST_PIVOT, D, COLUMNS)
    logs = tl.sum(tl.log(pivots)) + tl.full([], D * LOG_TAU, tl.float64)
    tl.store(model + c, tl.log(weight.to(tl.float64)) - logs / 2)
    tl.store(model + (1 + i) * K + c, mean, mask=i < D)
    tl.store(model + cells * K + c, unit * (1 / tl.sqrt(2 * pivots))[:, None], mask=inside)


def state_buffers(job: Job[Params]) -> dict[str, Buffer]:
    (k, width), d = job.shapes["start"], job.shapes["points"][1]
    if d > (most := MOST_FULL if job.params.full else MOST_DIAGONAL):
        raise Unavailable(
            f"{d:,} columns are above its limit of {most:,} for covariance={job.params.covariance}"
        )
    return {"sums": Buffer((width, k), "float64"), "model": Buffer((width, k))}


def finisher(job: Job[Params], rows: int, launch: Callable[..., Any]) -> Callable[[int], None]:
    """`launch(programs, *arguments)` starts `finish_kernel`."""
    a, params, k, d = job.arrays, job.params, job.shapes["start"][0], job.shapes["points"][1]
    state = (a.start, a.mixture, a.previous, a.model, a.sums, a.log_likelihoods)
    constants = (d, k, params.full, triton.next_power_of_2(d))
    return lambda step: launch(k, *state, step, rows, params.reg, *constants)
