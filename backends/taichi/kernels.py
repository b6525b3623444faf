"""The backend's own kernels: a download, and two that measure the GPU's peak rates."""

import taichi as ti

CHAINS, UNROLLED = 8, 16
Array = ti.types.ndarray()


@ti.kernel
def copy(source: Array, target: Array):
    for index in ti.grouped(source):
        target[index] = source[index]


@ti.kernel
def copy_fast(source: Array, target: Array, count: ti.template()):
    """`count` is a multiple of 2,048."""
    ti.loop_config(block_dim=256)
    for thread in range(count // 8):
        first = (thread >> 8 << 11) + (thread & 255)
        values = ti.Vector([source[first + 256 * i] for i in ti.static(range(8))])
        for i in ti.static(range(8)):
            target[first + 256 * i] = values[i]


@ti.kernel
def multiply_add(source: Array, target: Array, threads: ti.i32, rounds: ti.i32):
    for thread in range(threads):
        factor = source[thread]
        chains = ti.Vector([factor + i for i in ti.static(range(CHAINS))])
        for _ in range(rounds):
            for _step in ti.static(range(UNROLLED)):
                chains = chains * factor + 0.5
        target[thread] = chains.sum()
