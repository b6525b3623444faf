"""Several elements a thread, all loaded before any is stored."""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher, blocks

from .workload import Params

TUNABLE = {"block": (256, 128, 512), "each": (8, 2, 4, 16)}
GPU_ONLY = True  # It would run on a CPU, but its strides suit only a GPU.
Array, Constant = ti.types.ndarray(ndim=1), ti.template()


# A thread owns EACH elements, BLOCK apart, so that a warp's accesses are coalesced. Memory has a
# long latency, so the bandwidth reached depends on how many bytes are being loaded at once. Taichi
# has no vector loads, so a thread issues all its small loads before it stores the first sum.
@TaichiLauncher
@ti.kernel
def add(a: Array, b: Array, c: Array, COUNT: Constant, BLOCK: Constant, EACH: Constant):
    ti.loop_config(block_dim=BLOCK)
    for thread in range(ti.static(blocks(COUNT, BLOCK * EACH)) * BLOCK):
        first = thread // BLOCK * BLOCK * EACH + thread % BLOCK
        # Past the end, add the last pair again: a branch would keep the loads from overlapping.
        i = [ti.min(first + k * BLOCK, COUNT - 1) for k in ti.static(range(EACH))]
        sums = [a[i[k]] + b[i[k]] for k in ti.static(range(EACH))]
        for k in ti.static(range(EACH)):
            c[i[k]] = sums[k]


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    add(a, b, c, c.shape[0], job.tuning["block"], job.tuning["each"])
