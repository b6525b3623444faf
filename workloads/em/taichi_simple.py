"""A parallel loop for each of E, M and the finish, with the shares in memory. Runs on a CPU too.

A row of a mixture is a weight, a mean and a covariance; of `sums`, a count and moments about that
mean; and of `model`, a log constant, the mean and the inverse of the covariance's root.
"""

import math

import taichi as ti

from crosskernel.kit import Buffer, Job

from .steps import iterate, shares_buffer, total_rows
from .workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG, Params

SLAB_ROWS, MOST_THREADS = 1024, 1 << 30  # A slab outweighs the atomic addition that ends it.
LOG_TAU = math.log(2 * math.pi)
Array = ti.types.ndarray()


@ti.func
def cell(i, j, d, full):
    return 1 + d + (i * d + j if full else i)


@ti.func
def log(x):
    """Vulkan has no logarithm in float64."""
    return ti.log(ti.f32(x) if ti.static(ti.cfg.arch == ti.vulkan) else x)


@ti.kernel
def expect(
    points: Array,
    model: Array,
    shares: Array,
    log_likelihoods: Array,
    step: ti.i32,
    rows: ti.f64,
    k: ti.template(),
    d: ti.template(),
    full: ti.template(),
):
    """A thread scores one point against every component, and normalises its scores."""
    log_likelihood = ti.f64(0.0)
    for p in range(points.shape[0]):
        top, total = -3e38, 0.0
        for c in range(k):
            distance = 0.0
            for i in range(d):
                whitened = 0.0
                for j in range(0 if full else i, i + 1):
                    whitened += model[c, cell(i, j, d, full)] * (points[p, j] - model[c, 1 + j])
                distance += whitened**2
            shares[p, c] = model[c, 0] - distance / 2
            top = max(top, shares[p, c])
        for c in range(k):
            shares[p, c] = ti.exp(shares[p, c] - top)
            total += shares[p, c]
        for c in range(k):
            shares[p, c] = shares[p, c] / total
        if ti.static(ti.f64 == ti.f32):  # No float64: see parts/portable_taichi_simple.py.
            shares[p, k] = top + ti.log(total)
        else:
            log_likelihood += top + ti.log(total)
    log_likelihoods[step] += log_likelihood / rows


@ti.kernel
def maximise(
    points: Array,
    model: Array,
    shares: Array,
    sums: Array,
    k: ti.template(),
    d: ti.template(),
    full: ti.template(),
):
    """A thread adds up one sum over one slab of rows, in float64."""
    n = points.shape[0]
    width = ti.static(1 + d + d ** (1 + full))  # A covariance has d or d² cells.
    slab_rows = max(SLAB_ROWS, n // max(1, MOST_THREADS // (k * width)) + 1)
    for slab, c, at in ti.ndrange((n + slab_rows - 1) // slab_rows, k, width):
        i, j = at - 1, -1  # The columns that this sum multiplies, with -1 for none.
        if i >= d:
            i, j = (i - d) // d if full else i - d, i % d
        if j <= i:
            total = ti.f64(0.0)
            for p in range(slab * slab_rows, min((slab + 1) * slab_rows, n)):
                term = shares[p, c]
                if i >= 0:
                    term *= points[p, i] - model[c, 1 + i]
                if j >= 0:
                    term *= points[p, j] - model[c, 1 + j]
                total += term
            sums[c, at] += total


@ti.func
def refit(
    mixture: ti.template(), sums: ti.template(), c, rows, reg, d: ti.template(), full: ti.template()
):
    count = sums[c, 0] + LEAST_COUNT
    mixture[c, 0] = ti.f32(count / rows)
    for i in range(d):
        shift = sums[c, 1 + i] / count
        mixture[c, 1 + i] = ti.f32(mixture[c, 1 + i] + shift)
        for j in range(0 if full else i, i + 1):
            second = sums[c, cell(i, j, d, full)] / count
            value = second - shift * sums[c, 1 + j] / count
            if i == j:
                value = abs(value) + max(reg, LEAST_REG * second)
            mixture[c, cell(i, j, d, full)] = ti.f32(value)
            mixture[c, cell(j, i, d, full)] = ti.f32(value)


@ti.func
def factor(
    mixture: ti.template(),
    model: ti.template(),
    work: ti.template(),
    c,
    d: ti.template(),
    full: ti.template(),
):
    """Cholesky's method and forward substitution, a row at a time. `work` holds the root below its
    diagonal, and the root's inverse, transposed, on and above it."""
    constant = log(ti.f64(mixture[c, 0])) - ti.f64(d / 2 * LOG_TAU)
    for i in range(d):
        first, variance = 0 if full else i, ti.f64(mixture[c, cell(i, i, d, full)])
        pivot = variance
        for j in range(first, i):
            value = ti.f64(mixture[c, cell(i, j, d, full)])
            for m in range(j):
                value -= work[c, cell(i, m, d, full)] * work[c, cell(j, m, d, full)]
            value *= work[c, cell(j, j, d, full)]
            work[c, cell(i, j, d, full)] = value
            pivot -= value**2
        scale = 1 / ti.sqrt(max(abs(pivot), LEAST_PIVOT * variance))
        for j in range(first, i + 1):
            value = ti.f64(1 if i == j else 0)
            for m in range(j, i):
                value -= work[c, cell(i, m, d, full)] * work[c, cell(j, m, d, full)]
            work[c, cell(j, i, d, full)] = value * scale
            model[c, cell(i, j, d, full)] = ti.f32(value * scale)
        model[c, 1 + i] = mixture[c, 1 + i]
        constant += log(scale)
    model[c, 0] = ti.f32(constant)


@ti.kernel
def finish(
    start: Array,
    mixture: Array,
    previous: Array,
    model: Array,
    sums: Array,
    log_likelihoods: Array,
    step: ti.i32,
    rows: ti.f64,
    reg: ti.f64,
    d: ti.template(),
    full: ti.template(),
):
    for c, at in start:
        if step == 0:
            mixture[c, at] = start[c, at]
        previous[c, at] = mixture[c, at]
    for c in range(start.shape[0]):
        if step > 0:
            refit(mixture, sums, c, rows, reg, d, full)
        factor(mixture, model, sums, c, d, full)
    for c, at in sums:
        sums[c, at] = 0
    log_likelihoods[step] = 0


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    shape = job.shapes["start"]
    shares = shares_buffer(job, shape[0])
    return {"sums": Buffer(shape, "float64"), "model": Buffer(shape), "shares": shares}


def run(job: Job[Params]) -> None:
    a, rows, form = job.arrays, total_rows(job), (job.shapes["points"][1], job.params.full)
    state = (a.start, a.mixture, a.previous, a.model, a.sums, a.log_likelihoods)
    scored, k = (a.model, a.shares), job.shapes["start"][0]
    iterate(
        job,
        lambda step: finish(*state, step, rows, job.params.reg, *form),
        lambda points, step: expect(points, *scored, a.log_likelihoods, step, rows, k, *form),
        lambda points: maximise(points, *scored, a.sums, k, *form),
    )
