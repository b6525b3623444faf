# mypy: ignore-errors
"""The `apart` regime, for any shape: E writes the shares to global memory, and M reads them.

Both give a thread a small tile of results in registers, as a fast matrix product does, so each load
feeds many operations. Neighbouring lanes take neighbouring components, so their loads coalesce.
"""

import taichi as ti

from crosskernel.kit import TaichiLauncher

from ..plan import MOST_TERMS, TILE
from .state_taichi import (
    NEVER,
    THREADS,
    Array,
    add_log_likelihood,
    cell,
    finish,
    max_over,
    sum_over,
)

IN_FLIGHT = 4  # Rows or columns whose loads a thread issues together.


@ti.func
def distances(
    points: ti.template(), state: ti.template(), starts, c, held: ti.template(), plan: ti.template()
):
    """‖whitening·(x − mean)‖², for a tile of points × components. Full covariances go through their
    triangular whitening matrix a row i at a time. Diagonal ones need a single turn.
    """
    padded, lanes = ti.static(plan.padded_k, plan.lanes)
    unrolled = ti.static(IN_FLIGHT if plan.d % IN_FLIGHT == 0 else 1)
    squares = ti.Matrix.zero(ti.f32, held, TILE)
    for i in range(0 if ti.static(plan.full) else plan.d - 1, plan.d):
        whitened = ti.Matrix.zero(ti.f32, held, TILE)
        for turn in range(i // unrolled + 1):
            for ahead in ti.static(range(unrolled)):
                j = turn * unrolled + ahead
                x = ti.Vector([points[0, starts[p] + j] for p in ti.static(range(held))])
                row = cell(i if ti.static(plan.full) else j, j, plan) * padded + c
                for e in ti.static(range(TILE)):
                    term = (x - state[(1 + j) * padded + c + e * lanes]) * state[row + e * lanes]
                    whitened[:, e] += term if ti.static(plan.full) else term * term
        squares += whitened * whitened if ti.static(plan.full) else whitened
    return squares


@TaichiLauncher
@ti.kernel
def expect(
    points: Array,
    state: Array,
    sums: Array,
    shares: Array,
    log_likelihoods: Array,
    fresh: ti.i32,
    step: ti.i32,
    rows: ti.f64,
    reg: ti.f64,
    grid: ti.i32,
    held: ti.template(),
    plan: ti.template(),
):
    """E. `lanes` threads share `held` points, and each scores TILE components at a time.

    A score becomes a share only once all of its point's scores are known, so until then it is
    parked in `shares`. Only the thread that wrote it reads it back, so no barrier is needed.
    """
    finish(state, sums, fresh, step, rows, reg, plan)
    padded, lanes = ti.static(plan.padded_k, plan.lanes)
    ti.loop_config(block_dim=THREADS)
    for thread in range(grid * THREADS):
        lane, first, n = thread & (lanes - 1), thread // lanes * held, points.shape[0]
        starts = ti.Vector([min(first + p, n - 1) * plan.d for p in ti.static(range(held))])
        top, total = ti.Vector([NEVER] * held), ti.Vector([0.0] * held)
        scores = ti.Matrix.zero(ti.f32, held, TILE)  # The last group's need not wait in memory.
        last = ti.static(padded - TILE * lanes) + lane
        for group in range(padded // (TILE * lanes)):
            c = group * TILE * lanes + lane
            squares = distances(points, state, starts, c, held, plan)
            constants = ti.Vector([state[c + e * lanes] for e in ti.static(range(TILE))])
            scores = ti.Matrix.rows([constants] * held) - squares
            for p in range(held):
                own = ti.Vector([scores[p, e] for e in ti.static(range(TILE))])
                if c < last and first + p < n:
                    for e in range(TILE):
                        shares[0, (first + p) * padded + c + e * lanes] = scores[p, e]
                higher = max(top[p], own.max())
                total[p] = total[p] * ti.exp(top[p] - higher) + ti.exp(own - higher).sum()
                top[p] = higher
        log_likelihood = ti.f64(0.0)
        # Unrolling the loops outside `distances` would gain little, and take seconds to compile.
        for p in range(held):
            most, own = max_over(top[p], lanes), (first + p) * padded
            whole = sum_over(total[p] * ti.exp(top[p] - most), 1, lanes)
            if first + p < n:
                for e in range(TILE):
                    shares[0, own + last + e * lanes] = ti.exp(scores[p, e] - most) / whole
                for m in range(padded // lanes - TILE):
                    at = own + m * lanes + lane
                    shares[0, at] = ti.exp(shares[0, at] - most) / whole
                log_likelihood += most + ti.log(whole)
        add_log_likelihood(log_likelihoods, step, log_likelihood / (lanes * rows), thread)


@TaichiLauncher
@ti.kernel
def maximise(points: Array, state: Array, sums: Array, shares: Array, plan: ti.template()):
    """M. A thread walks a run of rows with a 4 × 4 tile of sums, and uses atomics only at the end.

    With diagonal covariances the tile is components by columns. With full ones it is a piece of one
    component's lower triangle. Neighbouring threads have other tiles of the same run.
    """
    d, padded, full = ti.static(plan.d, plan.padded_k, plan.full)
    across = ti.static(plan.k if full else (plan.k + TILE - 1) // TILE)
    ti.loop_config(block_dim=THREADS)
    for thread in range((points.shape[0] + MOST_TERMS - 1) // MOST_TERMS * plan.tiles):
        first, tile = thread // plan.tiles * MOST_TERMS, thread % plan.tiles
        c, i, j = tile % across, 0, tile // across * TILE
        if ti.static(full):
            while j > i:  # The tile's corner in the triangle.
                i += TILE
                j -= i
        # The tile's rows are components, or more columns. Repeats of the last are dropped.
        owners = [c if ti.static(full) else c + r * across for r in ti.static(range(TILE))]
        columns = [
            min(j + e, d - 1) if ti.static(d % TILE) else j + e for e in ti.static(range(TILE))
        ]
        others = [min(i + r, d - 1) for r in ti.static(range(TILE))]
        means = ti.Matrix.zero(ti.f32, TILE, TILE)
        for r, e in ti.static(ti.ndrange(TILE, TILE)):
            means[r, e] = state[(1 + columns[e]) * padded + owners[r]]
        other_means = [state[(1 + others[r]) * padded + c] for r in ti.static(range(TILE))]
        counts, firsts, seconds = ti.Vector([0.0] * TILE), 0 * means, 0 * means
        stop = min(first + MOST_TERMS, points.shape[0])
        while first < stop:
            for ahead in ti.static(range(IN_FLIGHT)):
                p = min(first + ahead, stop - 1)
                x = ti.Vector([points[0, p * d + columns[e]] for e in ti.static(range(TILE))])
                for r in ti.static(range(TILE)):
                    share = ti.select(first + ahead < stop, shares[0, p * padded + owners[r]], 0.0)
                    gaps = x - means[r, :]
                    other = (
                        points[0, p * d + others[r]] - other_means[r] if ti.static(full) else gaps
                    )
                    counts[r] += share
                    firsts[r, :] += share * gaps
                    seconds[r, :] += share * gaps * other
            first += IN_FLIGHT
        # The loop below indexes at run time, which forces a tile out of registers. It gets copies,
        # so that the tiles of the hot loop above stay there.
        all_counts, all_firsts, all_seconds = counts, firsts, seconds
        for m in range(TILE * TILE):
            r, e = m // TILE, m % TILE
            owner = c if ti.static(full) else c + r * across
            if j + e < d and (i + r < d if ti.static(full) else owner < plan.k):
                if not full or (r == 0 and i == j):  # One tile adds each count and first moment.
                    if j + e == 0:
                        sums[0, owner] += all_counts[r]
                    sums[1 + j + e, owner] += all_firsts[r, e]
                row = i + r if ti.static(full) else j + e
                sums[cell(row, j + e, plan), owner] += all_seconds[r, e]
