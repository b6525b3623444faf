"""Tiles of a and b pass through shared memory, so that a block loads each element only once."""

import taichi as ti

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable, blocks

from .workload import Params

GPU_ONLY = True
TILE = 16
Matrix = ti.types.ndarray(ndim=2)


# A block owns a TILE × TILE square of c, and a thread one element. In each step, a thread loads
# one element of a and one of b, and then uses TILE of each that its block has loaded.
@ti.kernel
def multiply(a: Matrix, b: Matrix, c: Matrix, threads: ti.i32):
    ti.loop_config(block_dim=TILE * TILE)
    for thread in range(threads):
        a_tile = ti.simt.block.SharedArray((TILE, TILE), ti.f32)
        b_tile = ti.simt.block.SharedArray((TILE, TILE), ti.f32)
        m, n, k = c.shape[0], c.shape[1], b.shape[0]
        place, across = thread // (TILE * TILE), (n - 1) // TILE + 1
        y, x = thread // TILE & (TILE - 1), thread & (TILE - 1)
        row, column = place // across * TILE + y, place % across * TILE + x
        total = 0.0
        for step in range((k - 1) // TILE + 1):
            first, a_value, b_value = step * TILE, 0.0, 0.0
            if row < m and first + x < k:
                a_value = ti.f32(a[row, first + x])
            if first + y < k and column < n:
                b_value = ti.f32(b[first + y, column])
            a_tile[y, x], b_tile[y, x] = a_value, b_value
            ti.simt.block.sync()
            for i in ti.static(range(TILE)):
                total += a_tile[y, i] * b_tile[i, x]
            ti.simt.block.sync()  # The next step overwrites the tiles.
        if row < m and column < n:
            c[row, column] = total


def count_threads(job: Job[Params]) -> int:
    m, n = job.shapes["c"]
    return blocks(m, TILE) * blocks(n, TILE) * TILE * TILE


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    if count_threads(job) > MAX_ELEMENTS:
        raise Unavailable("it takes more threads than Taichi can count", "use --variant=tuned")
    return {}


def run(job: Job[Params]) -> None:
    multiply(job.arrays.a, job.arrays.b, job.arrays.c, count_threads(job))
