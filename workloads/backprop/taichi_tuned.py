"""One sweep a step, fusing the update with the next row's sums; several sweeps in each kernel
call, since a call costs as much as dozens of the launches inside it."""

import taichi as ti

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .workload import Params

GPU_ONLY = True
# `unroll` is bounded by registers, and `together`, the sweeps in a call, by the time to compile.
# More `tiles` to a block mean fewer atomics but a longer tail.
TUNABLE = {
    "unroll": (8, 4, 16),
    "tiles": (4, 1, 2, 8, 16),
    "together": (9, 1, 3, 5),
    "turn": (1, 0),
}
THREADS = 256
Array, Static = ti.types.ndarray(), ti.template()


@ti.func
def sigmoid(z):
    return 1 / (1 + ti.exp(ti.min(-z, 80)))  # Fast maths assumes that nothing overflows.


@ti.func
def sweep(
    rows: Static, start1: Static, w1: Static, change1: Static, delta, momentum, step, steps, j, top,
    N: Static, HEIGHT: Static, UNROLL: Static, TILES: Static,
):  # fmt: skip
    # A thread owns unit j in every HEIGHT-th row of its block's slab. It applies the last step's
    # update and multiplies this step's row by the new weights. Taichi has no wide loads, so all
    # loads come before the first store, to keep many in flight.
    last_row = ti.raw_mod(ti.max(step - 1, 0), rows.shape[0])
    row = ti.raw_mod(ti.min(step, steps - 1), rows.shape[0])
    total = 0.0
    for tile in range(TILES):
        i = top + tile * UNROLL * HEIGHT
        # Past the end, the last row is loaded but not used.
        held = ti.Vector([ti.min(i + u * HEIGHT, N) for u in range(UNROLL)])
        last_x = ti.Vector([rows[last_row, ti.max(held[u] - 1, 0)] for u in range(UNROLL)])
        x = ti.Vector([rows[row, ti.max(held[u] - 1, 0)] for u in range(UNROLL)])
        weights, changes = ti.Vector.zero(float, UNROLL), ti.Vector.zero(float, UNROLL)
        if step > 1:
            weights = ti.Vector([w1[held[u], j] for u in range(UNROLL)])
            changes = ti.Vector([change1[held[u], j] for u in range(UNROLL)])
        else:
            weights = ti.Vector([start1[held[u], j] for u in range(UNROLL)])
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
def block_sums(own, thread, LANES: Static):
    """For the first LANES threads, the sum over all whose number is the same modulo LANES."""
    shares = ti.simt.block.SharedArray((THREADS,), ti.f32)
    shares[thread] = own
    ti.simt.block.sync()
    total = 0.0
    if thread < LANES:
        for y in range(THREADS // LANES):
            total += shares[y * LANES + thread]
    ti.simt.block.sync()  # Taichi may give this block another slab.
    return total


@ti.func
def output_layer(
    target, sums: Static, deltas: Static, w2: Static, change2: Static, rate, momentum, lane,
    H: Static,
):  # fmt: skip
    # Run by one warp. deltas[j] is how far unit j's weights move per unit of input.
    total = ti.select(lane == 0, w2[0, 0], 0.0)
    for turn in range((H + 31 - lane) >> 5):
        total += sigmoid(sums[32 * turn + lane]) * w2[32 * turn + lane + 1, 0]
    for gap in ti.static((16, 8, 4, 2, 1)):
        bits = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(total, ti.i32), gap)
        total += ti.bit_cast(bits, ti.f32)  # Taichi has this shuffle for integers only.
    output = sigmoid(total)
    delta = rate * (target - output) * output * (1 - output)
    for turn in range((H + 32 - lane) >> 5):
        j, hidden = 32 * turn + lane, 1.0
        weight, change = w2[j, 0], change2[j, 0]
        if j > 0:
            hidden = sigmoid(sums[j - 1])
            deltas[j - 1] = delta * weight * hidden * (1 - hidden)
            sums[j - 1] = 0
        change = delta * hidden + momentum * change
        change2[j, 0], w2[j, 0] = change, weight + change
    return output


@ti.kernel
def train(
    rows: Array, targets: Array, start1: Array, start2: Array, w1: Array, w2: Array,
    last_output: Array, change1: Array, change2: Array, sums: Array, deltas: Array,
    rate: float, momentum: float, first: int, steps: int,
    N: Static, H: Static, UNROLL: Static, TILES: Static, TOGETHER: Static, TURN: Static,
):  # fmt: skip
    # Each outermost loop is a launch. Bounds known at compile time spare each a further one.
    LANES = ti.static(min(H, THREADS))
    HEIGHT = ti.static(THREADS // LANES)
    SLAB = ti.static(HEIGHT * UNROLL * TILES)
    SLABS, PANELS = ti.static(N // SLAB + 1, (H - 1) // LANES + 1)
    for j in range(H + 1):
        if first == 0:
            w2[j, 0], change2[j, 0] = start2[j, 0], 0
            if j < H:
                sums[j], deltas[j] = 0, 0
    for later in ti.static(range(TOGETHER)):
        ti.loop_config(block_dim=THREADS)
        for index in range(SLABS * PANELS * THREADS):
            step, block, thread = first + later, index // THREADS, index % THREADS
            slab, y, j = block // PANELS, thread // LANES, block % PANELS * LANES + thread % LANES
            if step & TURN:  # Backwards, to start on the weights that are still in cache.
                slab = SLABS - 1 - slab
            total = 0.0
            if step <= steps and y < HEIGHT and j < H:
                total = sweep(
                    rows, start1, w1, change1, deltas[j], momentum, step, steps, j,
                    slab * SLAB + y, N, HEIGHT, UNROLL, TILES,
                )  # fmt: skip
            total = block_sums(total, thread, LANES)
            if step < steps and y == 0 and j < H:
                ti.atomic_add(sums[j], total)
        ti.loop_config(block_dim=32)
        for lane in range(32):
            if first + later < steps:
                target = targets[(first + later) % rows.shape[0]]
                output = output_layer(target, sums, deltas, w2, change2, rate, momentum, lane, H)
                if lane == 0:
                    last_output[0] = output


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
    }


def run(job: Job[Params]) -> None:
    a, p, unroll = job.arrays, job.params, job.tuning["unroll"]
    (count, n), h = job.shapes["rows"], p.hidden
    steps = count * p.epochs
    together = min(job.tuning["together"], steps + 1)
    # A small network gets fewer tiles to a block, so that every processor has several blocks.
    tiles = min(job.tuning["tiles"], blocks(n * h, 4 * job.hardware.processors * THREADS * unroll))
    layers = a.start1, a.start2, a.w1, a.w2, a.last_output, a.change1, a.change2, a.sums, a.deltas
    for first in range(0, steps + 1, together):
        train(
            a.rows,
            a.targets,
            *layers,
            p.rate,
            p.momentum,
            first,
            steps,
            n,
            h,
            unroll,
            tiles,
            together,
            job.tuning["turn"],
        )
