# mypy: ignore-errors
"""The state that lasts from step to step, and `finish`, which refits the components in it.

Every array argument makes a Taichi call slower, so one flat array holds the model, then the
mixture, then the previous mixture. The model gives a log density as constant − ‖whitening·(x −
mean)‖². It and `sums` are stored transposed, so that neighbouring lanes use neighbouring
components.

Taichi checks no bounds, so the kernels use `points[0, at]` to index the points as a flat array.
"""

import math

import taichi as ti
from taichi.lang.simt import block, warp

from crosskernel.kit import TaichiLauncher

from ..plan import Plan
from ..workload import LEAST_COUNT, LEAST_PIVOT, LEAST_REG

Array = ti.types.ndarray()
THREADS = 128  # With more, Taichi's launch bounds allow too few registers.
LOG_TAU = math.log(2 * math.pi)
NEVER = -3e38  # In place of minus infinity, which fast_math assumes away.


def mixture_at(plan: Plan) -> int:
    return plan.width * plan.padded_k


def previous_at(plan: Plan) -> int:
    return mixture_at(plan) + plan.k * plan.width


@ti.func
def cell(i, j, plan: ti.template()):
    return 1 + plan.d + (i * plan.d + j if ti.static(plan.full) else i)


@ti.func
def swapped(value, step):
    """The value held by the lane whose number is this one's XOR `step`."""
    return ti.bit_cast(
        warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), step), ti.f32
    )


@ti.func
def sum_over(value, first: ti.template(), stop: ti.template()):
    """Sum over lanes that are `first` apart, within each group of `stop`. All get the total."""
    for step in ti.static([s for s in (1, 2, 4, 8, 16) if first <= s < stop]):
        value += swapped(value, step)
    return value


@ti.func
def max_over(value, lanes: ti.template()):
    for step in ti.static([s for s in (1, 2, 4, 8, 16) if s < lanes]):
        value = max(value, swapped(value, step))
    return value


@ti.func
def add_log_likelihood(log_likelihoods: ti.template(), step, own, thread):
    of_warp = sum_over(ti.f32(own), 1, 32)
    if thread & 31 == 0:
        log_likelihoods[step] += of_warp


@ti.func
def refit(state: ti.template(), sums: ti.template(), c, at, rows, reg, plan: ti.template()):
    """One cell of a component's next row."""
    own, count = ti.static(mixture_at(plan)) + c * plan.width + at, sums[0, c] + LEAST_COUNT
    value = count / rows if at == 0 else state[own] + sums[at, c] / count
    if at > plan.d:
        m = at - 1 - plan.d
        i, j = m // plan.d if ti.static(plan.full) else m, m % plan.d
        second = sums[cell(max(i, j), min(i, j), plan), c] / count
        value = second - sums[1 + i, c] * sums[1 + j, c] / count**2
        value = abs(value) + max(reg, LEAST_REG * second) if i == j else value
    state[own + plan.k * plan.width] = state[own]
    state[own] = ti.f32(value)


@ti.func
def pivot(state: ti.template(), work: ti.template(), c, i, plan: ti.template()):
    variance = state[ti.static(mixture_at(plan)) + c * plan.width + cell(i, i, plan)]
    return max(abs(work[cell(i, i, plan), c]), LEAST_PIVOT * variance)


@ti.func
def turns(count, t):
    """How many of `count` items fall to thread t of a block."""
    return (count - t + THREADS - 1) // THREADS


@ti.func
def finish(state: ti.template(), sums: ti.template(), fresh, step, rows, reg, plan: ti.template()):
    """A block owns a component: it refits it, then factors its covariance in float64.

    This happens only if `fresh`, which marks a step's first chunk of points. Once read, the sums
    serve as the workspace for a Gaussian elimination of [covariance | identity]. Both halves fit in
    one matrix: the pivots end on its diagonal, and below them the inverse of the unit triangular
    factor.
    """
    d, width, padded = ti.static(plan.d, plan.width, plan.padded_k)
    ti.loop_config(block_dim=THREADS)
    for thread in range(plan.k * THREADS):
        c, t = thread // THREADS, thread % THREADS
        if fresh:
            for turn in range(turns(width, t) if step else 0):
                refit(state, sums, c, turn * THREADS + t, rows, reg, plan)
            block.sync()
            for turn in range(turns(width, t)):
                at = turn * THREADS + t
                sums[at, c] = state[ti.static(mixture_at(plan)) + c * width + at]
            block.sync()
            # Eliminate, with one barrier for each column.
            for j in range(d - 1 if ti.static(plan.full) else 0):
                for turn in range(turns((d - 1 - j) * d, t)):
                    i, m = j + 1 + (turn * THREADS + t) // d, (turn * THREADS + t) % d
                    factor = sums[cell(j, i, plan), c] / pivot(state, sums, c, j, plan)
                    reduced = sums[cell(i, m, plan), c] - factor * sums[cell(j, m, plan), c]
                    sums[cell(i, m, plan), c] = -factor if m == j else reduced
                block.sync()
            # Write the model's whitening matrix and mean.
            for turn in range(turns(width - 1 - d, t)):
                m = turn * THREADS + t
                i, j = m // d if ti.static(plan.full) else m, m % d
                unit = sums[1 + d + m, c] if j < i else ti.f64(1 if i == j else 0)
                scale = 1 / ti.sqrt(2 * pivot(state, sums, c, i, plan))
                state[(1 + d + m) * padded + c] = ti.f32(unit * scale)
                if i == j:
                    state[(1 + i) * padded + c] = ti.f32(sums[1 + i, c])
            block.sync()
            # Each thread takes some logarithms, and leaves them in the cells of the mean.
            for turn in range(turns(d, t)):
                i = turn * THREADS + t
                sums[1 + i, c] = ti.log(pivot(state, sums, c, i, plan))
            block.sync()
            if t == 0:
                constant = ti.log(sums[0, c]) - ti.f64(d / 2 * LOG_TAU)
                for i in range(d):
                    constant -= sums[1 + i, c] / 2
                state[c] = ti.f32(constant)
            block.sync()
            for turn in range(turns(width, t)):
                sums[turn * THREADS + t, c] = 0


@TaichiLauncher
@ti.kernel
def begin(start: Array, state: Array, log_likelihoods: Array, plan: ti.template()):
    """Copy the start into the state. Padding components get a constant that wins no share."""
    for at, c in ti.ndrange(plan.width, plan.padded_k):
        state[at * plan.padded_k + c] = NEVER if at == 0 else 0.0
        if c < plan.k:
            state[ti.static(mixture_at(plan)) + c * plan.width + at] = start[c, at]
    for step in log_likelihoods:
        log_likelihoods[step] = 0


@TaichiLauncher
@ti.kernel
def end(state: Array, mixture: Array, previous: Array, plan: ti.template()):
    for c, at in ti.ndrange(plan.k, plan.width):
        mixture[c, at] = state[ti.static(mixture_at(plan)) + c * plan.width + at]
        previous[c, at] = state[ti.static(previous_at(plan)) + c * plan.width + at]
