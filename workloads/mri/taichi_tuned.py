"""Tiles of samples in shared memory, several voxels a thread, and some sines by polynomial.

A block owns a tile of samples, in shared memory, and each of its threads owns a few voxels, in
registers. So one read of a sample serves several voxels.

The simple kernel spends its time on sines and cosines, and on forming each sample's weight again
for every voxel. Here the weight is formed once, in polar form: a magnitude, and an angle that is
added to the phase. A term is then five multiply-adds, a sine and a cosine.

The GPU's special function units (SFUs) compute fast sines and cosines, but are so few that they
become the limit, while the multiply-add units are half idle. So only `sines` of every eight samples
use the SFUs, and the rest use polynomials.
"""

from typing import Any, NamedTuple

import taichi as ti
import taichi.math as tm
from taichi.lang.simt import block

from crosskernel.kit import Job, TaichiLauncher, blocks

from .sums import sum_and_solve
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "block": (256, 128, 512),
    "tile": (512, 1024),  # Samples in a block.
    "voxels": (4, 2, 8),  # Voxels that a thread owns. One read of a sample serves them all.
    "sines": (5, 4, 6, 8),  # Of eight samples, how many use the special function units.
}
MOST_THREADS = 1 << 30  # In one call, since its loop counts in 32 bits.
Rows = ti.types.ndarray(ti.f32, 2)


class Layout(NamedTuple):
    block: int
    tile: int
    voxels: int
    sines: int


@ti.func
def cos_sin_by_polynomial(phase):
    # Sine and cosine by minimax polynomials in r, the phase in whole turns, reduced to [−1/2, 1/2].
    # CUDA rounds by adding and subtracting a large constant, which Taichi's fast math would cancel.
    # So this uses a floor, which takes the SFUs half as long as a sine and a cosine.
    turns = phase * (0.5 / tm.pi)
    r = turns - ti.floor(turns + 0.5)
    s = r * r
    odd = ((-12.271238 * s + 41.20538) * s - 76.5801) * s + 81.59618
    even = ((-21.076742 * s + 58.794018) * s - 85.27239) * s + 64.92873
    return tm.vec2(
        (even * s - 19.738983) * s + 0.9999992, ((odd * s - 41.341423) * s + 6.2831826) * r
    )


@TaichiLauncher
@ti.kernel
def add_tiles(
    k: Rows,
    phi: Rows,
    values: Rows,
    voxels: Rows,
    sums: Rows,
    first: ti.i32,
    stop: ti.i32,
    layout: ti.template(),
):
    # The grid has a block for each pair of a tile and a run of `span` voxels.
    threads, span = ti.static(layout.block, layout.block * layout.voxels)
    ti.loop_config(block_dim=threads)
    for thread in range(
        (k.shape[0] + layout.tile - 1)
        // layout.tile
        * ((stop - first + span - 1) // span)
        * threads
    ):
        # A wave is 2πk in x, y and z, and the weight's angle in w. Magnitudes are stored four to a
        # vector, so that one read fetches four.
        waves = block.SharedArray((layout.tile,), tm.vec4)
        magnitudes = block.SharedArray((layout.tile // 4,), tm.vec4)
        b, t, across = thread // threads, thread & (threads - 1), (stop - first + span - 1) // span
        start, own = b // across * layout.tile, first + b % across * span + t
        # Stage the tile in shared memory. Padding past the last sample has magnitude 0.
        for step in range(layout.tile // threads):
            slot = step * threads + t
            m = min(start + slot, k.shape[0] - 1)
            weight = tm.cmul(tm.vec2(phi[m, 0], -phi[m, 1]), tm.vec2(values[m, 0], values[m, 1]))
            radians = 2 * tm.pi * tm.vec3(k[m, 0], k[m, 1], k[m, 2])
            waves[slot] = tm.vec4(radians, ti.atan2(weight.y, weight.x))
            magnitudes[slot >> 2][slot & 3] = weight.norm() if m == start + slot else 0.0
        # Load this thread's voxels, which are a block's width apart.
        rows = [min(own + v * threads, stop - 1) for v in ti.static(range(layout.voxels))]
        voxel = [tm.vec3(voxels[i, 0], voxels[i, 1], voxels[i, 2]) for i in ti.static(rows)]
        totals = [tm.vec2(0) for _ in ti.static(rows)]
        block.sync()
        # Add each sample's term to each voxel, eight samples at a time.
        for group in range((min(layout.tile, k.shape[0] - start) + 7) >> 3):
            for j in ti.static(range(8)):
                wave, magnitude = waves[8 * group + j], magnitudes[2 * group + j // 4][j % 4]
                for v in ti.static(range(layout.voxels)):
                    phase = wave.w + wave.x * voxel[v].x + wave.y * voxel[v].y + wave.z * voxel[v].z
                    # True for `sines` of the eight, evenly spread.
                    if ti.static(j * layout.sines % 8 < layout.sines):
                        totals[v] += magnitude * tm.vec2(ti.cos(phase), ti.sin(phase))
                    else:
                        totals[v] += magnitude * cos_sin_by_polynomial(phase)
        # Other blocks add other tiles to the same voxels. Taichi makes += on an array atomic.
        for v in ti.static(range(layout.voxels)):
            if own + v * threads < stop:
                sums[rows[v], 0] += totals[v].x
                sums[rows[v], 1] += totals[v].y
        block.sync()  # Taichi may give this block another tile.


def run(job: Job[Params]) -> dict[str, Any]:
    layout = Layout(**job.tuning)

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        most = max(1, MOST_THREADS // blocks(k.shape[0], layout.tile)) * layout.voxels
        for start in range(first, stop, most):
            add_tiles(k, phi, values, voxels, sums, start, min(start + most, stop), layout)

    return sum_and_solve(job, add)
