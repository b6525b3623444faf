"""A tile of sums in each thread's registers, fed from two alternating slabs in shared memory."""

from typing import NamedTuple

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, TaichiLauncher, Unavailable, blocks, dtypes

from .workload import Params

TUNABLE = {"tall": (16, 8), "depth": (8, 16)}
GPU_ONLY = True
WIDE = 8  # The columns of c that a thread owns.
Matrix, Constant = ti.types.ndarray(ndim=2), ti.template()
Four = ti.types.vector(4, ti.f32)  # Read from shared memory by one instruction.


class Plan(NamedTuple):
    """Compile-time constants."""

    m: int
    n: int
    k: int
    rows: int  # Of the tile that a block owns.
    columns: int
    tall: int  # The rows that a thread owns.
    depth: int  # Of a slab, along k.
    threads: int  # In a block.
    across: int  # Tiles in a row of c.
    tiles: int
    splits: int  # Blocks that share a tile, each with its own part of k.
    slabs: int  # In such a part.


@ti.func
def small(index):
    """Show the compiler that an index cannot wrap, so that it folds offsets and merges loads."""
    return index & 0xFFFF


@ti.func
def place_in_a(t, i: Constant, plan: Constant):
    """The row and column, in a's slab, of thread t's ith load. Eight threads read along a row."""
    passes = ti.static(plan.depth // 8)
    return (t >> 3) + i // passes * (plan.threads // 8), (t & 7) + i % passes * 8


@ti.func
def place_in_b(t, i: Constant, plan: Constant):
    """The same in b's slab, whose rows are read by consecutive threads."""
    at = small(t + i * plan.threads)
    return at // plan.columns, at & (plan.columns - 1)


@ti.func
def within_k(i, plan: Constant):
    """Past an edge, loads read the edge again: a branch would keep them from overlapping."""
    return i if ti.static(plan.splits * plan.slabs * plan.depth == plan.k) else min(i, plan.k - 1)


@ti.func
def load_a(a: Constant, top, first, t, i: Constant, plan: Constant):
    row, level = place_in_a(t, i, plan)
    return a[0, min(top + row, plan.m - 1) * plan.k + within_k(first + level, plan)]


@ti.func
def load_b(b: Constant, first, left, t, i: Constant, plan: Constant):
    level, column = place_in_b(t, i, plan)
    return b[0, within_k(first + level, plan) * plan.n + min(left + column, plan.n - 1)]


@ti.func
def add_products(sums: Constant, a_slabs: Constant, b_slabs: Constant, level, y, x, plan: Constant):
    """One step along k. A few 16-byte reads of shared memory feed tall × WIDE multiply-adds."""
    a_at = small(level * (plan.rows // 4 + 1) + y * (plan.tall // 4))
    b_at = small(level * (plan.columns // 4) + x)
    row = ti.Vector(
        [b_slabs[b_at + j // 4 * (plan.columns // WIDE)][j % 4] for j in ti.static(range(WIDE))]
    )
    for i in ti.static(range(plan.tall)):
        sums[i] += a_slabs[a_at + i // 4][i % 4] * row


# A block owns a tile of c, and a thread tall × WIDE elements of that. A thread's columns are two
# runs of four, half a tile apart, so that neighbours read neighbouring Fours, free of bank
# conflicts. a's slab is stored transposed, so that a thread's rows are runs of four too.
#
# Shared memory holds two slabs of each factor. While one is multiplied, the next is on its way
# from global memory, so a step needs one barrier. `matrix[0, i]` indexes a matrix as a flat array,
# which saves fetching its shape from memory.
@TaichiLauncher
@ti.kernel
def multiply(a: Matrix, b: Matrix, target: Matrix, T: Constant, plan: Constant):
    ROWS, COLUMNS, DEPTH = ti.static(plan.rows, plan.columns, plan.depth)
    M, N, TALL, THREADS = ti.static(plan.m, plan.n, plan.tall, plan.threads)
    A_LOADS, B_LOADS = ti.static(ROWS * DEPTH // THREADS, COLUMNS * DEPTH // THREADS)
    PITCH = ti.static(ROWS // 4 + 1)  # The extra Four spreads a column over the banks.
    ti.loop_config(block_dim=THREADS)
    for thread in range(plan.splits * plan.tiles * THREADS):
        a_slabs = block.SharedArray((2 * DEPTH * PITCH,), Four)
        b_slabs = block.SharedArray((2 * DEPTH * COLUMNS // 4,), Four)
        t, number = thread & (THREADS - 1), thread // THREADS
        split, tile = number // plan.tiles, number % plan.tiles
        top, left = tile // plan.across * ROWS, tile % plan.across * COLUMNS
        y, x = t // (COLUMNS // WIDE), t & (COLUMNS // WIDE - 1)
        sums = [ti.Vector([0.0] * WIDE) for _ in ti.static(range(TALL))]
        for step in range(plan.slabs + 1):
            first = (split * plan.slabs + min(step, plan.slabs - 1)) * DEPTH
            a_next = [load_a(a, top, first, t, i, plan) for i in ti.static(range(A_LOADS))]
            b_next = [load_b(b, first, left, t, i, plan) for i in ti.static(range(B_LOADS))]
            filling = (step & 1) * DEPTH
            # Multiply the slabs that the last step stored, while the loads above are in flight.
            if step > 0:
                for i in range(DEPTH):
                    add_products(sums, a_slabs, b_slabs, (filling ^ DEPTH) + i, y, x, plan)
            for i in ti.static(range(A_LOADS)):
                row, level = place_in_a(t, i, plan)
                value = ti.f32(a_next[i])
                a_slabs[small((filling + level) * PITCH + (row >> 2))][t >> 3 & 3] = value
            for i in ti.static(range(B_LOADS)):
                level, column = place_in_b(t, i, plan)
                # Past the end of k, b's zeros cancel whatever was read from a.
                inside = within_k(first + level, plan) == first + level
                value = ti.select(inside, ti.f32(b_next[i]), 0.0)
                b_slabs[small((filling + level) * (COLUMNS // 4) + (column >> 2))][t & 3] = value
            block.sync()
        for i, j in ti.static(ti.ndrange(TALL, WIDE)):
            row, column = top + y * TALL + i, left + 4 * x + (j // 4 * (COLUMNS // 2) + j % 4)
            if (row < M) & (column < N):
                target[0, (split * M + row) * N + column] = ti.cast(sums[i][j], T)


@TaichiLauncher
@ti.kernel
def add_parts(parts: Matrix, c: Matrix, T: Constant, plan: Constant):
    for at in range(plan.m * plan.n):
        total = 0.0
        for split in range(plan.splits):
            total += parts[0, split * (plan.m * plan.n) + at]
        c[0, at] = ti.cast(total, T)


def plan_for(job: Job[Params]) -> Plan:
    (m, n), (k, _) = job.shapes["c"], job.shapes["b"]
    rows, columns, tall, depth = 128, 128, job.tuning["tall"], job.tuning["depth"]
    if m <= 48:  # Most of a square tile would be padding.
        rows, columns, tall, depth = 16, 512, 8, 8
    across = blocks(n, columns)
    tiles, slabs = blocks(m, rows) * across, blocks(k, depth)
    # With too few tiles to fill the GPU, blocks share a tile and split k, down to 8 slabs each.
    splits = max(1, min(2 * job.hardware.processors // tiles, slabs // 8))
    slabs = blocks(slabs, splits)
    splits, threads = blocks(k, slabs * depth), rows // tall * columns // WIDE
    return Plan(m, n, k, rows, columns, tall, depth, threads, across, tiles, splits, slabs)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    plan = plan_for(job)
    if plan.tiles * plan.threads > MAX_ELEMENTS:
        raise Unavailable("it takes more threads than Taichi can count", "use --variant=simple")
    return {"parts": Buffer((plan.splits, plan.m * plan.n), "float32")} if plan.splits > 1 else {}


def run(job: Job[Params]) -> None:
    a, b, c, plan = job.arrays.a, job.arrays.b, job.arrays.c, plan_for(job)
    element = dtypes.to_taichi(job.dtypes["c"])
    if plan.splits == 1:
        multiply(a, b, c, element, plan)
    else:
        multiply(a, b, job.arrays.parts, ti.f32, plan)
        add_parts(job.arrays.parts, c, element, plan)
