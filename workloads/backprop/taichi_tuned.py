"""One sweep a step, fusing the update with the next row's sums, and many sweeps in one launch."""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher

from .sweeps import schedule, scratch
from .workload import Params

__all__ = ["run", "scratch"]

GPU_ONLY = True
TUNABLE = {"unroll": (10, 4, 6, 8)}  # Registers bound it: each load has an address of its own.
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
    MOVING: Static,
):
    # A block takes every DOWN-th tile, and a thread unit j in every HEIGHT-th row of it. It applies
    # the last step's update and multiplies this step's row by the new weights. Taichi has no wide
    # loads, so all loads come before the first store, to keep many in flight.
    last_row = ti.max(step - 1, 0) % rows.shape[0]
    row = ti.min(step, steps - 1) % rows.shape[0]
    total = 0.0
    for turn in range(TURNS):
        # Odd sweeps run backwards, and so each starts on the weights that are still in cache.
        i = top + ti.select(step & 1, TURNS - 1 - turn, turn) * (DOWN * UNROLL * HEIGHT)
        # Past the end, the last row is loaded but not used.
        held = ti.Vector([ti.min(i + u * HEIGHT, N) for u in range(UNROLL)])
        last_x = ti.Vector([rows[last_row, ti.max(held[u] - 1, 0)] for u in range(UNROLL)])
        x = ti.Vector([rows[row, ti.max(held[u] - 1, 0)] for u in range(UNROLL)])
        weights = ti.Vector([source[held[u], j] for u in range(UNROLL)])
        changes = ti.Vector.zero(float, UNROLL)
        if ti.static(MOVING):
            changes = ti.Vector([change1[held[u], j] for u in range(UNROLL)])
        if i == 0:  # The bias.
            last_x[0], x[0] = 1, 1
        changes = last_x * delta + momentum * changes
        weights += changes
        for u in ti.static(range(UNROLL)):
            if i + u * HEIGHT <= N:
                total += x[u] * weights[u]
                if step > 0:
                    w1[held[u], j] = weights[u]
                    if step < steps:
                        change1[held[u], j] = changes[u]
    return total


@ti.func
def add_to_sums(own, sums: Static, thread, j, H: Static, LANES: Static):
    # One atomic for each of the block's units.
    shares = ti.simt.block.SharedArray((THREADS,), ti.f32)
    shares[thread] = own
    ti.simt.block.sync()
    if thread < LANES and j < H:
        total = 0.0
        for y in range(THREADS // LANES):
            total += shares[y * LANES + thread]
        ti.atomic_add(sums[j], total)
    ti.simt.block.sync()


@ti.func
def arrives_last(progress: Static, lane, BLOCKS: Static):
    # Asked by one warp. The fence orders this block's sums before its arrival.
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
    # Run by one warp. deltas[j] is how far unit j's weights move per unit of input.
    total = ti.select(lane == 0, w2[0, 0], 0.0)
    for part in range((H + 31 - lane) >> 5):
        total += sigmoid(sums[32 * part + lane]) * w2[32 * part + lane + 1, 0]
    for gap in ti.static((16, 8, 4, 2, 1)):
        bits = ti.simt.warp.shfl_xor_i32(ti.u32(EVERY_LANE), ti.bit_cast(total, ti.i32), gap)
        total += ti.bit_cast(bits, ti.f32)  # Taichi has this shuffle for integers only.
    output = sigmoid(total)
    delta = rate * (target - output) * output * (1 - output)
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
    # Sweeps first to last, since a call costs more than a sweep. The block that ends one last
    # computes the output layer, and the others wait for it if another follows.
    HEIGHT, ACROSS = ti.static(THREADS // LANES, (H - 1) // LANES + 1)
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
            own = 0.0
            # Two copies, since a store reuses only the address of an unconditional load. Any
            # other store first fetches its array's pointer and shape from memory.
            for MOVING in ti.static((False, True)):
                if (step > 1) == MOVING and y < HEIGHT and j < H:
                    own = sweep(
                        rows,
                        ti.static(w1 if MOVING else start1),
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
                        MOVING,
                    )
            if step < steps:
                add_to_sums(own, sums, thread, j, H, LANES)
                if thread < 32:  # noqa: SIM102 (only this warp may ask)
                    if arrives_last(progress, thread, DOWN * ACROSS):
                        ti.simt.grid.memfence()
                        target = targets[step % rows.shape[0]]
                        output = output_layer(
                            target, sums, deltas, w2, change2, rate, momentum, thread, H
                        )
                        ti.simt.warp.sync(ti.u32(EVERY_LANE))
                        if thread == 0:
                            last_output[0], progress[0] = output, 0
                            ti.simt.grid.memfence()
                            ti.atomic_add(progress[1], 1)
            if step < last:
                if thread == 0:
                    while ti.atomic_max(progress[1], 0) <= step:  # Taichi has no volatile load.
                        pass
                    ti.simt.grid.memfence()
                ti.simt.block.sync()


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
