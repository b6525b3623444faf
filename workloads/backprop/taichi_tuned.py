"""One sweep a step, fusing the update with the next row's sums, and many sweeps in one launch.

The simple kernels read w1 twice a step: for the hidden units' sums, and to update it. Here one pass
over w1, called a sweep, does both. Sweep s applies the update of step s − 1 and, while the new
weights are still in registers, multiplies them by the row of step s. So each weight and each
previous change is read and written once a step.

One launch runs many sweeps. The last block to finish a sweep computes the output layer, and the
others wait for it in a spin loop, which costs less than another launch. progress[0] counts the
blocks that have finished this sweep, and progress[1] the steps whose deltas are ready.

w1 has a row for each input and a column for each hidden unit. These sizes are compiled in:
  N, H          inputs, and hidden units
  LANES         threads side by side across a row of w1, one for each unit
  HEIGHT        rows that a block's threads cover at once
  UNROLL        rows that a thread loads before it uses any
  DOWN, ACROSS  blocks down the rows of w1, and across its units
  TURNS         tiles, of UNROLL × HEIGHT rows, that a block takes in a sweep
"""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher

from .sweeps import schedule, scratch
from .workload import Params

__all__ = ["run", "scratch"]

GPU_ONLY = True
# Registers limit `unroll`, since each load holds its own address in them.
TUNABLE = {"unroll": (10, 4, 6, 8)}
THREADS, EVERY_LANE = 256, 0xFFFFFFFF
RESIDENT = 2  # Taichi compiles every kernel to leave room for two blocks on a multiprocessor.
Array, Static = ti.types.ndarray(), ti.template()


@ti.func
def sigmoid(z):
    return 1 / (1 + ti.exp(ti.min(-z, 80)))  # Fast maths assumes that nothing overflows.


@ti.func
def sweep(
    rows: Static,
    source: Static,
    w1: Static,
    change1: Static,
    delta,
    momentum,
    step,
    steps,
    j,
    top,
    N: Static,
    HEIGHT: Static,
    UNROLL: Static,
    DOWN: Static,
    TURNS: Static,
    UPDATED: Static,
):
    # One thread's part of a sweep. Returns its partial sum for unit j. A block takes every DOWN-th
    # tile, and in a tile a thread takes every HEIGHT-th row, so that a warp's accesses are
    # coalesced.
    previous_row = ti.max(step - 1, 0) % rows.shape[0]
    row = ti.min(step, steps - 1) % rows.shape[0]
    partial = 0.0
    for turn in range(TURNS):
        # Odd sweeps run backwards, so that each sweep starts on the weights that the previous one
        # has just left in the L2 cache.
        i = top + ti.select(step & 1, TURNS - 1 - turn, turn) * (DOWN * UNROLL * HEIGHT)
        # Taichi has no vector loads, so issue many small ones before the first store, to overlap
        # their latencies. Past the end of w1, its last row is loaded but not used.
        index = ti.Vector([ti.min(i + u * HEIGHT, N) for u in range(UNROLL)])
        previous_x = ti.Vector([rows[previous_row, ti.max(index[u] - 1, 0)] for u in range(UNROLL)])
        x = ti.Vector([rows[row, ti.max(index[u] - 1, 0)] for u in range(UNROLL)])
        weights = ti.Vector([source[index[u], j] for u in range(UNROLL)])
        changes = ti.Vector.zero(float, UNROLL)
        if ti.static(UPDATED):
            changes = ti.Vector([change1[index[u], j] for u in range(UNROLL)])
        if i == 0:  # The bias.
            previous_x[0], x[0] = 1, 1
        # Apply the previous step's update, and add this step's products to the sum.
        changes = previous_x * delta + momentum * changes
        weights += changes
        for u in ti.static(range(UNROLL)):
            if i + u * HEIGHT <= N:
                partial += x[u] * weights[u]
                if step > 0:
                    w1[index[u], j] = weights[u]
                    if step < steps:
                        change1[index[u], j] = changes[u]
    return partial


@ti.func
def add_to_sums(partial, sums: Static, thread, j, H: Static, LANES: Static):
    # Adds up the block's partial sums in shared memory, so that each unit needs only one atomic.
    partials = ti.simt.block.SharedArray((THREADS,), ti.f32)
    partials[thread] = partial
    ti.simt.block.sync()
    if thread < LANES and j < H:
        total = 0.0
        for y in range(THREADS // LANES):
            total += partials[y * LANES + thread]
        ti.atomic_add(sums[j], total)
    ti.simt.block.sync()


@ti.func
def arrives_last(progress: Static, lane, BLOCKS: Static):
    # Counts this block as finished with the sweep, and returns whether it was the last. One whole
    # warp calls it. The fence makes the block's sums visible before it is counted.
    arrived = 0
    if lane == 0:
        ti.simt.grid.memfence()
        arrived = ti.atomic_add(progress[0], 1)
    return ti.simt.warp.shfl_sync_i32(ti.u32(EVERY_LANE), arrived, 0) == BLOCKS - 1


@ti.func
def output_layer(
    target,
    sums: Static,
    deltas: Static,
    w2: Static,
    change2: Static,
    rate,
    momentum,
    lane,
    H: Static,
):
    # The simple kernel's output layer, shared among the lanes of one warp. deltas[j] is how far
    # unit j's weights move per unit of input.
    total = ti.select(lane == 0, w2[0, 0], 0.0)
    for part in range((H + 31 - lane) >> 5):
        total += sigmoid(sums[32 * part + lane]) * w2[32 * part + lane + 1, 0]
    for gap in ti.static((16, 8, 4, 2, 1)):
        bits = ti.simt.warp.shfl_xor_i32(ti.u32(EVERY_LANE), ti.bit_cast(total, ti.i32), gap)
        total += ti.bit_cast(bits, ti.f32)  # Taichi has this shuffle for integers only.
    output = sigmoid(total)
    delta = rate * (target - output) * output * (1 - output)
    # Update w2, whose entry 0 is the bias, and clear the sums for the next sweep.
    for part in range((H + 32 - lane) >> 5):
        j, hidden = 32 * part + lane, 1.0
        weight, change = w2[j, 0], change2[j, 0]
        if j > 0:
            hidden = sigmoid(sums[j - 1])
            deltas[j - 1] = delta * weight * hidden * (1 - hidden)
            sums[j - 1] = 0
        change = delta * hidden + momentum * change
        change2[j, 0], w2[j, 0] = change, weight + change
    return output


@ti.func
def publish_deltas(progress: Static, last_output: Static, output, thread):
    # Tells the waiting blocks that this step's deltas are ready. The fence makes them visible
    # first. The warp that computed the output layer calls it.
    ti.simt.warp.sync(ti.u32(EVERY_LANE))
    if thread == 0:
        last_output[0], progress[0] = output, 0
        ti.simt.grid.memfence()
        ti.atomic_add(progress[1], 1)


@ti.func
def wait_for_deltas(progress: Static, step, thread):
    # One thread spins until this step's deltas are published, and the rest wait for it at the
    # barrier. Taichi has no volatile load, so an atomic that changes nothing stands in for one.
    if thread == 0:
        while ti.atomic_max(progress[1], 0) <= step:
            pass
        ti.simt.grid.memfence()
    ti.simt.block.sync()


@TaichiLauncher
@ti.kernel
def train(
    rows: Array,
    targets: Array,
    start1: Array,
    start2: Array,
    w1: Array,
    w2: Array,
    last_output: Array,
    change1: Array,
    change2: Array,
    sums: Array,
    deltas: Array,
    progress: Array,
    rate: float,
    momentum: float,
    first: int,
    last: int,
    steps: int,
    N: Static,
    H: Static,
    LANES: Static,
    UNROLL: Static,
    DOWN: Static,
    TURNS: Static,
):
    # Runs the sweeps from `first` to `last`, inclusive. Blocks wait for each other between sweeps,
    # which would deadlock unless all were running at once, so the host sizes the grid to fit.
    HEIGHT, ACROSS = ti.static(THREADS // LANES, (H - 1) // LANES + 1)
    # Reset the output layer and the counters. w1 needs no reset: the first sweeps read start1.
    for j in range(H + 1):
        if first == 0:
            w2[j, 0], change2[j, 0] = start2[j, 0], 0
            if j < H:
                sums[j], deltas[j] = 0, 0
            if j < 2:
                progress[j] = 0
    ti.loop_config(block_dim=THREADS)
    for index in range(DOWN * ACROSS * THREADS):
        block, thread = index // THREADS, index % THREADS
        y, j = thread // LANES, block % ACROSS * LANES + thread % LANES
        top = block // ACROSS * UNROLL * HEIGHT + y
        for step in range(first, last + 1):
            partial = 0.0
            # Sweep 0 has no update to apply and stores nothing, so w1 and change1 are UPDATED only
            # from sweep 2 on. sweep() is compiled for each case, so that its loads are under no
            # condition. Only then does a store reuse the load's address, instead of first fetching
            # the array's pointer and shape from memory.
            for UPDATED in ti.static((False, True)):
                if (step > 1) == UPDATED and y < HEIGHT and j < H:
                    partial = sweep(
                        rows,
                        ti.static(w1 if UPDATED else start1),
                        w1,
                        change1,
                        deltas[j],
                        momentum,
                        step,
                        steps,
                        j,
                        top,
                        N,
                        HEIGHT,
                        UNROLL,
                        DOWN,
                        TURNS,
                        UPDATED,
                    )
            # The final sweep only applies the final update.
            if step < steps:
                add_to_sums(partial, sums, thread, j, H, LANES)
                if thread < 32:  # noqa: SIM102 (only this warp may ask)
                    if arrives_last(progress, thread, DOWN * ACROSS):
                        ti.simt.grid.memfence()
                        target = targets[step % rows.shape[0]]
                        output = output_layer(
                            target, sums, deltas, w2, change2, rate, momentum, thread, H
                        )
                        publish_deltas(progress, last_output, output, thread)
            if step < last:
                wait_for_deltas(progress, step, thread)


def run(job: Job[Params]) -> None:
    a, p, unroll = job.arrays, job.params, job.tuning["unroll"]
    n, h = job.shapes["rows"][1], p.hidden
    lanes = min(h, THREADS)
    plan = schedule(job, THREADS // lanes * unroll, lanes, RESIDENT)
    given = a.rows, a.targets, a.start1, a.start2
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.sums, a.deltas, a.progress
    sizes = n, h, lanes, unroll, plan.grid[0], plan.turns
    for sweeps in plan.launches():
        train(*given, *layers, p.rate, p.momentum, *sweeps, *sizes)
