"""A copy of the bins for each lane, in shared memory, fed by many loads at a time."""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher, blocks

from .workload import BINS, Params

TUNABLE = {"block": (1024, 256, 512), "blocks_each": (2, 1, 4), "loads": (16, 8, 32)}
GPU_ONLY = True
LANES, RUN = 32, 4
Array, Constant = ti.types.ndarray(ndim=1), ti.template()


# A block counts its share of the bytes in shared memory, with a copy of the bins for each of a
# warp's lanes. Each copy lies in one bank, so a warp never contends with itself. Taichi cannot load
# bytes as wider words, so a thread issues LOADS small loads before it counts any. They come in runs
# of RUN neighbours, so that the first of a run brings whole cache lines for the warp.
@TaichiLauncher
@ti.kernel
def histogram(values: Array, counts: Array, SIZES: Constant):
    COUNT, GRID, BLOCK, LOADS = ti.static(SIZES)
    TILE = ti.static(BLOCK * LOADS)
    for value in range(BINS):
        counts[value] = 0
    ti.loop_config(block_dim=BLOCK)
    for thread in range(GRID * BLOCK):
        bins = ti.simt.block.SharedArray((BINS * LANES,), ti.i32)
        own, lane = thread & (BLOCK - 1), thread & (LANES - 1)
        for k in ti.static(range(BINS * LANES // BLOCK)):
            bins[k * BLOCK + own] = 0
        ti.simt.block.sync()
        tile = thread // BLOCK
        while tile < COUNT // TILE:
            first = tile * TILE + own * RUN
            loaded = [
                ti.i32(values[first + (k // RUN * RUN * BLOCK + k % RUN)])
                for k in ti.static(range(LOADS))
            ]
            for k in ti.static(range(LOADS)):
                ti.atomic_add(bins[loaded[k] * LANES + lane], 1)
            tile += GRID
        i = COUNT // TILE * TILE + thread  # The bytes after the last whole tile.
        while i < COUNT:
            ti.atomic_add(bins[ti.i32(values[i]) * LANES + lane], 1)
            i += GRID * BLOCK
        ti.simt.block.sync()
        # A thread sums one bin's copies, starting at its own lane's, to read a bank of its own.
        if own < BINS:
            total = 0
            for copy in range(LANES):
                total += bins[own * LANES + (copy ^ lane)]
            ti.atomic_add(counts[own], total)
        ti.simt.block.sync()  # Taichi may give this block another turn, which clears the bins.


def run(job: Job[Params]) -> None:
    values, block, loads = job.arrays.values, job.tuning["block"], job.tuning["loads"]
    count = values.shape[0]
    grid = min(blocks(count, block * loads), job.hardware.processors * job.tuning["blocks_each"])
    histogram(values, job.arrays.counts, (count, grid, block, loads))
