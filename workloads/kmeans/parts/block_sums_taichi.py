# mypy: ignore-errors
"""What `few` and `narrow` share: a block's centres and sums, in shared memory.

A block owns a run of rows. It sums their residuals, point − centre, which are small and so lose
little in float32, and adds those to the global float64 sums at its end. It keeps several copies of
its sums, so that the atomics of lanes with the same label do not take turns. Below, `b` is the
block's index, and `t` the thread's index within it.
"""

import taichi as ti
from taichi.lang.simt import block

from .plan_taichi import GROUP
from .state_taichi import CENTRES, FAR, small, sums_row

DRAIN = 128  # A float32 sum moves to global memory after this many terms, to bound its error.


@ti.func
def centre_at(c, plan: ti.template()):
    """Where centre c starts in shared memory. Each group of 8 is followed by padding."""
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
    """The nearest of `count` centres from the start of group `first`, and its squared distance."""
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
    """The first row of block b, and its end. Blocks get equal multiples of `unit` rows."""
    rows = (n + unit * plan.blocks - 1) // (unit * plan.blocks) * unit
    return b * rows, min((b + 1) * rows, n)
