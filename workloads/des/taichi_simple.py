"""A parallel loop over the blocks, with the tables in global memory, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params

Blocks = ti.types.ndarray(ti.i64, ndim=1)
Words, Moves = ti.types.ndarray(ti.i32, ndim=2), ti.types.ndarray(ti.i64, ndim=2)


@ti.func
def permute(block, table: ti.template()):
    moved = ti.i64(0)
    for byte in ti.static(range(8)):
        moved |= table[byte, ti.i32(block >> 8 * byte & 255)]
    return moved


# An iteration owns one block of the message, and takes it through all sixteen rounds. The tables
# are small, so the cache serves them.
@ti.kernel
def cipher(source: Blocks, target: Blocks, keys: Words, boxes: Words, initial: Moves, final: Moves):
    for i in source:
        state = permute(source[i], initial)
        left, right = ti.u32(state >> 32), ti.u32(state)
        for turn in range(16):
            wide = ti.i64(right)
            wrapped = wide << 33 | wide << 1 | wide >> 31  # The expansion wraps round at both ends.
            for box in ti.static(range(8)):
                six = (ti.i32(wrapped >> 28 - 4 * box) ^ keys[turn, box]) & 63
                left ^= ti.u32(boxes[box, six])
            left, right = right, left
        target[i] = permute(ti.i64(right) << 32 | ti.i64(left), final)


def run(job: Job[Params]) -> None:
    tables = map(job.send, (box_keys(job.params), BOXES, INITIAL, FINAL))
    cipher(job.arrays.source, job.arrays.target, *tables)
