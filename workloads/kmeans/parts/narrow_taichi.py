# mypy: ignore-errors
"""A pass in which a thread holds whole points in registers, and all centres are in shared memory.

A block owns a run of rows. It sums their residuals from their centres, which are small, in float32
in shared memory, and adds those to the float64 sums once, at its end.
"""

import taichi as ti
from taichi.lang.simt import block, warp

from crosskernel.kit import TaichiLauncher

from .plan_taichi import GROUP
from .state_taichi import CENTRES, FAR, ORIGIN, ROUNDING, Array, label, small, sums_row, update

DRAIN = 128  # A float32 sum takes about this many terms, which bounds its error.


@ti.func
def centre_at(c, plan: ti.template()):
    return small(c * plan.pitch + ti.bit_shr(c, 3) * (plan.group_pitch - GROUP * plan.pitch))


@ti.func
def load(shared: ti.template(), state: ti.template(), t, plan: ti.template()):
    """Fetch the centres, repeating the last to fill its group, and clear the block's sums."""
    centres, sums, counts = ti.static(shared)
    threads = ti.static(plan.threads)
    for step in range((plan.groups * GROUP * plan.d - t + threads - 1) // threads):
        c, j = (step * threads + t) // plan.d, (step * threads + t) % plan.d
        centres[centre_at(c, plan) + j] = ti.f32(state[CENTRES + min(c, plan.k - 1), j])
    for step in range((plan.k * plan.copies - t + threads - 1) // threads):
        slot = small(step * threads + t)
        counts[slot] = 0
        for j in range(plan.d):
            sums[j * plan.k * plan.copies + slot] = 0
    block.sync()


@ti.func
def nearest(
    point: ti.template(), centres: ti.template(), first, count: ti.template(), plan: ti.template()
):
    """By direct differences, among `count` centres from the start of group `first`."""
    best, least = 0, FAR
    for c in range(count):
        at, distance = small(first * plan.group_pitch) + centre_at(c, plan), 0.0
        for j in ti.static(range(plan.d)):
            difference = point[j] - centres[at + j]
            distance += difference * difference
        if distance < least:
            best, least = c, distance
    return min(first * GROUP + best, plan.k - 1), least


@ti.func
def tally(
    shared: ti.template(),
    state: ti.template(),
    point: ti.template(),
    c,
    thread,
    plan: ti.template(),
):
    """Add a point to its lane's copy of the sums, and move a sum that is full to global memory."""
    centres, sums, counts = ti.static(shared)
    slot, at = small(c * plan.copies + (thread & (plan.copies - 1))), centre_at(c, plan)
    residual = [point[j] - centres[at + j] for j in ti.static(range(plan.d))]
    for j in ti.static(range(plan.d)):
        ti.atomic_add(sums[j * plan.k * plan.copies + slot], residual[j])
    if ti.atomic_add(counts[slot], 1) & (DRAIN - 1) == DRAIN - 1:
        j = 0
        while j < plan.d:
            part = sums[j * plan.k * plan.copies + slot]
            ti.atomic_sub(sums[j * plan.k * plan.copies + slot], part)
            state[sums_row(thread // plan.threads, c, plan), j] += part
            j += 1


@ti.func
def flush(shared: ti.template(), state: ti.template(), b, t, plan: ti.template()):
    """Add the block's sums to the global ones, as sums of points rather than of residuals."""
    centres, sums, counts = ti.static(shared)
    threads = ti.static(plan.threads)
    block.sync()
    for step in range((plan.k * plan.d - t + threads - 1) // threads):
        c, j = (step * threads + t) // plan.d, (step * threads + t) % plan.d
        count, residual = 0, 0.0
        for turn in range(plan.copies):
            slot = small(c * plan.copies) + ((turn + t) & (plan.copies - 1))  # A bank for each.
            count += counts[slot]
            residual += sums[j * plan.k * plan.copies + slot]
        if count:
            centre = ti.f64(centres[centre_at(c, plan) + j])
            state[sums_row(b, c, plan), j] += residual + count * centre
            if j == 0:
                state[sums_row(b, c, plan), plan.d] += count
    block.sync()


@ti.func
def share(n, b, unit, plan: ti.template()):
    """Block b's rows: an equal number of whole units."""
    rows = (n + unit * plan.blocks - 1) // (unit * plan.blocks) * unit
    return b * rows, min((b + 1) * rows, n)


@ti.func
def assign_few(
    points: ti.template(),
    labels: ti.template(),
    state: ti.template(),
    watch: ti.template(),
    plan: ti.template(),
):
    """With few centres, memory is the limit. A warp copies 32 rows to shared memory with coalesced
    loads, all in flight at once, and each lane then measures one row against every centre."""
    d, threads = ti.static(plan.d, plan.threads)
    ti.loop_config(block_dim=threads)
    for thread in range(plan.blocks * threads):
        centres = block.SharedArray((plan.groups * plan.group_pitch,), ti.f32)
        sums = block.SharedArray((d * plan.k * plan.copies,), ti.f32)
        counts = block.SharedArray((plan.k * plan.copies,), ti.i32)
        staged = block.SharedArray((threads * plan.row_pitch,), ti.f32)
        b, t, lane = thread // threads, thread & (threads - 1), thread & 31
        load((centres, sums, counts), state, t, plan)
        first, stop = share(points.shape[0], b, 32, plan)
        first += t - lane
        while first < stop:
            at, last = first * d + lane, stop * d - 1
            values = [points[0, min(at + 32 * j, last)] for j in ti.static(range(d))]
            for j in ti.static(range(d)):
                padding = (lane + 32 * j) // d if ti.static(plan.row_pitch > d) else 0
                staged[(t & -32) * plan.row_pitch + lane + 32 * j + padding] = values[j]
            warp.sync(ti.u32(0xFFFFFFFF))
            point = [staged[t * plan.row_pitch + j] for j in ti.static(range(d))]
            warp.sync(ti.u32(0xFFFFFFFF))
            if first + lane < stop:
                c, _ = nearest(point, centres, 0, plan.k, plan)
                label(labels, state, first + lane, c, watch, plan)
                tally((centres, sums, counts), state, point, c, thread, plan)
            first += threads
        flush((centres, sums, counts), state, b, t, plan)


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
    """A thread holds several short points, so each centre read from shared memory serves them all.
    About the origin, |c|² - 2x·c costs one multiply-add a coordinate but is inexact, so it only
    picks a group. Direct differences settle that group, or all of them if another comes close."""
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
            shifted = [
                ti.Vector([points[0, rows[p] + j] for p in ti.static(range(held))]) - origin[j]
                for j in ti.static(range(d))
            ]
            group, second = filter_groups(shifted, table, plan)
            for p in range(min(held, (stop - first + 31) >> 5)):
                i = first + 32 * p
                point = ti.Vector([points[0, i * d + j] for j in ti.static(range(d))])
                c, distance = nearest(point, centres, group[p], GROUP, plan)
                # A centre as near as c scores at most distance - length, plus rounding.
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
        if ti.static(plan.kernel == "few"):
            assign_few(points, labels, state, watch, plan)
        else:
            assign_narrow(points, labels, state, watch, plan)
