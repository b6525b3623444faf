# mypy: ignore-errors
"""The state that lasts from pass to pass, and the kernels that start and end a run.

Every array argument makes a Taichi call slower, so the state is one float64 array of d + 1 columns:

    row ORIGIN     a point near the data; its last column says whether a label changed
    next k rows    the centres
    the rest       copies (replicas) of k rows of sums, each row ending in its count

Taichi checks no bounds, so the kernels use `points[0, at]` to index the points as a flat array.
"""

import taichi as ti

from crosskernel.kit import TaichiLauncher

Array = ti.types.ndarray()
ORIGIN, CENTRES = 0, 1
ALL_LANES = -1
ROUNDING = 2.0**-24  # The relative error of one float32 operation.
FAR = 3e38  # In place of infinity, which fast_math assumes away.
IN_FLIGHT = 8  # Loads that a thread issues before it needs the first.


@ti.func
def small(index):
    """Return an index into shared memory unchanged, but show the compiler that it is small.

    Taichi's integers wrap on overflow. LLVM folds constant offsets into addresses, and merges
    neighbouring loads, only if it can prove that the index does not.
    """
    return index & 0xFFFF


@ti.func
def sums_row(block, c, plan: ti.template()):
    """Centre c's row in the replica that a block adds to."""
    return CENTRES + (1 + block % plan.replicas) * plan.k + c


@ti.func
def merged(state: ti.template(), c, j, plan: ti.template()):
    """Column j of centre c's sums, added up over the replicas."""
    total = ti.f64(0.0)
    for replica in range(plan.replicas):
        total += state[sums_row(replica, c, plan), j]
    return total


@ti.func
def moved(state: ti.template(), c, j, plan: ti.template()):
    """A coordinate of the mean of a centre's points. An empty cluster keeps its centre."""
    count, total = merged(state, c, plan.d, plan), merged(state, c, j, plan)
    return ti.f32(total / count if count > 0 else state[CENTRES + c, j])


@ti.func
def add_lanes(value, mask, lanes: ti.template()):
    """Sum a value over each group of `lanes` adjacent lanes. All of them get the total."""
    for step in ti.static([1 << bit for bit in range(lanes.bit_length() - 1)]):
        other = ti.simt.warp.shfl_xor_i32(ti.u32(mask), ti.bit_cast(value, ti.i32), step)
        value += ti.bit_cast(other, ti.f32)
    return value


@ti.func
def label(labels: ti.template(), state: ti.template(), i, c, watch, plan: ti.template()):
    """Give point i the label c. With `watch`, a change is noted."""
    if watch and labels[i] != c:
        state[ORIGIN, plan.d] = 1
    labels[i] = c


@ti.func
def update(state: ti.template(), fresh: ti.template(), plan: ti.template()):
    """A warp owns a centre: it moves it to the mean from the last pass's sums, and clears them.
    This happens only if `fresh`, which marks a pass's first chunk of points.
    """
    ti.loop_config(block_dim=32)
    for thread in range(32 * plan.k):
        c, lane = thread >> 5, thread & 31
        if fresh:
            for step in range((plan.d - lane + 31) >> 5):
                state[CENTRES + c, 32 * step + lane] = moved(state, c, 32 * step + lane, plan)
            ti.simt.block.sync()
            for step in range((plan.d - lane + 32) >> 5):
                for replica in range(plan.replicas):
                    state[sums_row(replica, c, plan), 32 * step + lane] = 0
            state[ORIGIN, plan.d] = 0


@TaichiLauncher
@ti.kernel
def begin(start: Array, state: Array, plan: ti.template()):
    for row, j in ti.ndrange(CENTRES + (1 + plan.replicas) * plan.k, plan.d + 1):
        value = 0.0
        if j < plan.d and row == ORIGIN:
            # Any point near the data will do, so this is the mean of the first few centres.
            for c in range(min(plan.k, 64)):
                value += (start[c, j] - start[0, j]) / min(plan.k, 64)
            value += start[0, j]
        elif j < plan.d and row < CENTRES + plan.k:
            value = start[row - CENTRES, j]
        state[row, j] = value


@ti.kernel
def changed(state: Array) -> ti.i32:
    return state[ORIGIN, state.shape[1] - 1] > 0


@TaichiLauncher
@ti.kernel
def finish(
    state: Array,
    centres: Array,
    chosen_by: Array,
    sizes: Array,
    inertia: Array,
    plan: ti.template(),
):
    """Apply the last pass's update, and write the results out of the state."""
    for c, j in ti.ndrange(plan.k, plan.d):
        centres[c, j] = moved(state, c, j, plan)
        chosen_by[c, j] = ti.f32(state[CENTRES + c, j])
        if j == 0:
            sizes[c] = ti.i32(merged(state, c, plan.d, plan))
            inertia[0] = 0


@TaichiLauncher
@ti.kernel
def measure(points: Array, centres: Array, labels: Array, inertia: Array, plan: ti.template()):
    """Total the inertia. Threads stride over the coordinates of all points as one flat list, so
    neighbouring threads read neighbouring addresses.
    """
    threads = ti.static(256 * plan.blocks)
    ti.loop_config(block_dim=256)
    for thread in range(threads):
        count, total, first = points.shape[0] * plan.d, ti.f64(0.0), thread
        while first < count:
            part = 0.0
            for step in range(IN_FLIGHT):
                at = min(first + step * threads, count - 1)
                i = ti.i32(ti.u32(at) // ti.u32(plan.d))
                difference = points[0, at] - centres[labels[i], at - i * plan.d]
                part += difference * difference if first + step * threads < count else 0.0
            total += part
            first += IN_FLIGHT * threads
        of_warp = add_lanes(ti.f32(total), ALL_LANES, 32)
        if thread & 31 == 0:
            inertia[0] += of_warp
