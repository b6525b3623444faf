"""Several elements a thread, all loaded before any is stored."""

import taichi as ti

from crosskernel.core.job import Job, blocks

from .workload import Params

TUNABLE = {"block": (256, 128, 512, 1024), "each": (4, 1, 2, 8)}
GPU_ONLY = True  # It would run on a CPU, but its strides suit only a GPU.
Array = ti.types.ndarray(ti.f32, ndim=1)


# A thread owns EACH elements, a block's width apart, so that a warp's loads stay side by side.
# Memory is slow to answer, so the thread asks for them all before it stores the first sum.
@ti.kernel
def add(
    a: Array,
    b: Array,
    c: Array,
    count: int,
    threads: int,
    BLOCK: ti.template(),
    EACH: ti.template(),
):
    ti.loop_config(block_dim=BLOCK)
    for thread in range(threads):
        first = thread // BLOCK * BLOCK * EACH + thread % BLOCK
        sums = ti.Vector.zero(ti.f32, EACH)
        for k in ti.static(range(EACH)):
            i = ti.min(first + k * BLOCK, count - 1)
            sums[k] = a[i] + b[i]
        for k in ti.static(range(EACH)):
            if first + k * BLOCK < count:
                c[first + k * BLOCK] = sums[k]


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    count, block, each = c.shape[0], job.tuning["block"], job.tuning["each"]
    add(a, b, c, count, blocks(count, block * each) * block, block, each)
