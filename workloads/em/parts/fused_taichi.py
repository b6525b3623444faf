# mypy: ignore-errors
"""The `fused` regime: E and M in one loop, for few components of few columns.

A lane owns a component, whose parameters and sums stay in its registers for the whole launch.
Adjacent lanes read the same point, each scores it against its own component, and shuffles turn the
scores into shares. So the shares never reach memory, and M reuses E's x − mean.
"""

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import TaichiLauncher

from ..plan import Plan
from .state_taichi import THREADS, Array, add_log_likelihood, finish, max_over, sum_over, turns


def triangle(plan: Plan) -> list[tuple[int, int, int]]:
    """The entries of a covariance that are used: each one's cell in a row, its i and its j."""
    d, pairs = plan.d, [(i, j) for i in range(plan.d) for j in range(i + 1) if plan.full or i == j]
    return [(1 + d + (i * d + j if plan.full else i), i, j) for i, j in pairs]


def used_cells(plan: Plan) -> list[int]:
    return [*range(1 + plan.d), *(entry[0] for entry in triangle(plan))]


@ti.func
def load_point(points: ti.template(), p, plan: ti.template()):
    """Point p's coordinates. Rows past the end repeat the last."""
    row = min(p, points.shape[0] - 1) * plan.d
    return ti.Vector([points[0, row + j] for j in ti.static(range(plan.d))])


@ti.func
def flush(sums: ti.template(), totals: ti.template(), t, plan: ti.template()):
    """Total a block's sums, by shuffles and in shared memory, for one atomic addition each."""
    d, lanes, size = ti.static(plan.d, plan.lanes, plan.width * plan.lanes)
    table = block.SharedArray((THREADS // 32 * size,), ti.f32)
    for m, at in ti.static(enumerate(used_cells(plan))):
        of_warp = sum_over(totals[m], lanes, 32)
        if t & 31 < lanes:
            table[(t >> 5) * size + at * lanes + (t & 31)] = of_warp
    block.sync()
    for turn in range(turns(size, t)):
        at, c = (turn * THREADS + t) // lanes, t & (lanes - 1)
        above = plan.full and at > d and (at - 1) % d > (at - 1 - d) // d
        if c < plan.k and not above:
            of_block = ti.f64(0.0)
            for warp in range(THREADS // 32):
                of_block += table[warp * size + at * lanes + c]
            sums[at, c] += of_block
    block.sync()  # Taichi may give this block more threads' work.


@ti.func
def accumulate(
    points: ti.template(),
    state: ti.template(),
    sums: ti.template(),
    log_likelihoods: ti.template(),
    step,
    rows,
    grid,
    batch: ti.template(),
    plan: ti.template(),
):
    d, lanes, entries = ti.static(plan.d, plan.lanes, triangle(plan))
    ti.loop_config(block_dim=THREADS)
    for thread in range(grid * THREADS):
        c, n, stride = thread & (lanes - 1), points.shape[0], grid * (THREADS // lanes)
        constant = state[c]
        mean = ti.Vector([state[(1 + j) * lanes + c] for j in ti.static(range(d))])
        whitening = [state[entry[0] * lanes + c] for entry in ti.static(entries)]
        moments, log_likelihood = ti.Vector([0.0] * ti.static(len(used_cells(plan)))), ti.f64(0.0)
        # A warp's lanes leave the loop together, since they all take part in its shuffles.
        first, own = (thread & -32) // lanes, (thread & 31) // lanes
        next_point = load_point(points, first + own, plan)
        while first < n:
            # A log-likelihood is top + log(total). Multiplying the totals saves logarithms.
            tops, totals = 0.0, 1.0
            for _ in ti.static(range(batch)):
                inside, gap = first + own < n, next_point - mean
                first += stride
                # Load the next point early: too few warps are resident to hide the wait.
                next_point = load_point(points, first + own, plan)
                whitened = ti.Vector([0.0] * d)
                for m, entry in ti.static(enumerate(entries)):
                    whitened[entry[1]] += whitening[m] * gap[entry[2]]
                score = constant - whitened.norm_sqr()
                top = max_over(score, lanes)
                power = ti.exp(score - top)
                total = sum_over(power, 1, lanes)
                share = ti.select(inside, power / total, 0.0)
                tops += ti.select(inside, top, 0.0)
                totals *= ti.select(inside, total, 1.0)
                moments[0] += share
                for j in ti.static(range(d)):
                    moments[1 + j] += share * gap[j]
                for m, entry in ti.static(enumerate(entries)):
                    moments[1 + d + m] += share * gap[entry[1]] * gap[entry[2]]
            log_likelihood += tops + ti.log(totals)
        add_log_likelihood(log_likelihoods, step, log_likelihood / (lanes * rows), thread)
        flush(sums, moments, thread & (THREADS - 1), plan)


@TaichiLauncher
@ti.kernel
def advance(
    points: Array,
    state: Array,
    sums: Array,
    log_likelihoods: Array,
    fresh: ti.i32,
    step: ti.i32,
    rows: ti.f64,
    reg: ti.f64,
    grid: ti.i32,
    batch: ti.template(),
    steps: ti.template(),
    plan: ti.template(),
):
    """Each top-level loop is a launch of its own, so one call can hold several steps."""
    for i in ti.static(range(steps)):
        finish(state, sums, fresh, step + i, rows, reg, plan)
        accumulate(points, state, sums, log_likelihoods, step + i, rows, grid, batch, plan)
