# mypy: ignore-errors
"""The `narrow` regime: points of few columns.

A thread holds several points in registers, so each centre that it reads from shared memory serves
them all. Centres are ranked by the score |c|² - 2x·c, the squared distance less |x|², with x and c
taken from an origin near the data. That is half the work of a distance, but rounds worse. So scores
only pick the best group of 8 centres, and true distances pick the centre within it. If a second
group scores within rounding error, all centres are measured.
"""

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import TaichiLauncher

from .block_sums_taichi import centre_at, flush, load, nearest, share, tally
from .plan_taichi import GROUP
from .state_taichi import FAR, ORIGIN, ROUNDING, Array, label, small, update


@ti.func
def filter_groups(shifted: ti.template(), table: ti.template(), plan: ti.template()):
    """For each of a thread's points, the group with the least score, and the next group's score."""
    least = ti.Vector([FAR] * plan.held)
    second, best = least, ti.Vector([0] * plan.held)
    for group in range(plan.groups):
        # A group is |c|² and then the d coordinates of -2c, each as a vector over its members.
        at, low = small(group * (plan.d + 1)), least
        columns = [table[at + j] for j in ti.static(range(plan.d + 1))]
        for member in ti.static(range(GROUP)):
            score = columns[0][member] + shifted[0] * columns[1][member]
            for j in ti.static(range(1, plan.d)):
                score += shifted[j] * columns[1 + j][member]
            low = ti.min(low, score) if ti.static(member) else score
        best = ti.select(low < least, group, best)
        second = ti.min(second, ti.max(low, least))
        least = ti.min(least, low)
    return best, second


@ti.func
def assign_narrow(
    points: ti.template(),
    labels: ti.template(),
    state: ti.template(),
    watch: ti.template(),
    plan: ti.template(),
):
    """Fill the table of the scores' terms, then filter, settle and sum the block's points."""
    d, held, threads = ti.static(plan.d, plan.held, plan.threads)
    ti.loop_config(block_dim=threads)
    for thread in range(plan.blocks * threads):
        centres = block.SharedArray((plan.groups * plan.group_pitch,), ti.f32)
        sums = block.SharedArray((d * plan.k * plan.copies,), ti.f32)
        counts = block.SharedArray((plan.k * plan.copies,), ti.i32)
        table = block.SharedArray((plan.groups * (d + 1),), ti.types.vector(GROUP, ti.f32))
        b, t, lane = thread // threads, thread & (threads - 1), thread & 31
        origin = ti.Vector([ti.f32(state[ORIGIN, j]) for j in ti.static(range(d))])
        load((centres, sums, counts), state, t, plan)
        for step in range((plan.groups * GROUP - t + threads - 1) // threads):
            c = small(step * threads + t)
            at = centre_at(c, plan)
            centre = ti.Vector([centres[at + j] for j in ti.static(range(d))]) - origin
            for j in ti.static(range(d)):
                table[c // GROUP * (d + 1) + 1 + j][c % GROUP] = -2 * centre[j]
            table[c // GROUP * (d + 1)][c % GROUP] = centre.norm_sqr()
        block.sync()
        first, stop = share(points.shape[0], b, 32 * held, plan)
        first += (t - lane) * held + lane
        while first < stop:
            rows = [min(first + 32 * p, stop - 1) * d for p in ti.static(range(held))]
            # The points less the origin: for each column, a vector over the thread's points.
            shifted = [
                ti.Vector([points[0, rows[p] + j] for p in ti.static(range(held))]) - origin[j]
                for j in ti.static(range(d))
            ]
            group, second = filter_groups(shifted, table, plan)
            for p in range(min(held, (stop - first + 31) >> 5)):
                i = first + 32 * p
                point = ti.Vector([points[0, i * d + j] for j in ti.static(range(d))])
                c, distance = nearest(point, centres, group[p], GROUP, plan)
                # A centre as near as c would score at most distance - length, plus rounding. If the
                # second group does, it may hold a nearer one.
                length = (point - origin).norm_sqr()
                rounding = (d + 4) * ROUNDING * (10 * length + 4 * distance)
                if second[p] <= distance - length + rounding:
                    c, distance = nearest(point, centres, 0, plan.k, plan)
                label(labels, state, i, c, watch, plan)
                tally((centres, sums, counts), state, point, c, thread, plan)
            first += threads * held
        flush((centres, sums, counts), state, b, t, plan)


@TaichiLauncher
@ti.kernel
def advance(
    points: Array,
    labels: Array,
    state: Array,
    fresh: ti.i32,
    watch: ti.i32,
    passes: ti.template(),
    plan: ti.template(),
):
    """Each top-level loop is a launch of its own, so this is two launches for each pass."""
    for _ in ti.static(range(passes)):
        update(state, fresh, plan)
        assign_narrow(points, labels, state, watch, plan)
