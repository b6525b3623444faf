"""Only enough blocks to fill the GPU, several loads under way in each thread, and shuffles."""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher

from .workload import Params

TUNABLE = {"block": (256, 128, 512), "each": (16, 8, 32), "per_processor": (32, 4, 8, 16)}
GPU_ONLY = True
Array, Constant = ti.types.ndarray(ndim=1), ti.template()


@ti.func
def warp_sum(own):
    # Taichi shuffles only 32 bits, so a float64 goes as two halves.
    merged = own
    for step in ti.static((16, 8, 4, 2, 1)):
        bits, all_lanes = ti.bit_cast(merged, ti.i64), ti.u32(0xFFFFFFFF)
        low = ti.simt.warp.shfl_xor_i32(all_lanes, ti.i32(bits), step)
        high = ti.simt.warp.shfl_xor_i32(all_lanes, ti.i32(bits >> 32), step)
        merged += ti.bit_cast(ti.i64(high) << 32 | ti.i64(ti.u32(low)), ti.f64)
    return merged


# A block owns every BLOCKS-th tile, and a thread EACH terms of it. Memory has a long latency, so
# the bandwidth reached depends on how many bytes are being loaded at once. Taichi has no vector
# loads, so a thread issues all its small loads before it adds the first.
@TaichiLauncher
@ti.kernel
def reduce(terms: Array, total: Array, count: ti.i32, SIZES: Constant):
    BLOCKS, BLOCK, EACH = ti.static(SIZES)
    TILE, WARPS = ti.static(BLOCK * EACH, BLOCK // 32)
    total[0] = 0
    ti.loop_config(block_dim=BLOCK)
    for thread in range(BLOCKS * BLOCK):
        warp_sums = ti.simt.block.SharedArray((WARPS,), ti.f64)
        tile, place, own = thread // BLOCK, thread % BLOCK, ti.f64(0.0)
        while tile < count // TILE:
            loaded = [terms[tile * TILE + place + k * BLOCK] for k in ti.static(range(EACH))]
            for k in ti.static(range(EACH)):
                own += ti.f64(loaded[k])
            tile += BLOCKS
        i = count // TILE * TILE + thread  # Less than a tile is left.
        while i < count:
            own += ti.f64(terms[i])
            i += BLOCKS * BLOCK
        own = warp_sum(own)
        if place % 32 == 0:
            warp_sums[place // 32] = own
        ti.simt.block.sync()
        if place == 0:
            total[0] += ti.Vector([warp_sums[warp] for warp in ti.static(range(WARPS))]).sum()
        ti.simt.block.sync()  # Taichi may give this block another turn of the loop.


def run(job: Job[Params]) -> None:
    terms, tuning = job.arrays.terms, job.tuning
    sizes = tuning["per_processor"] * job.hardware.processors, tuning["block"], tuning["each"]
    reduce(terms, job.arrays.total, terms.shape[0], sizes)
