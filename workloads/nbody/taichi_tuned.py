"""Several bodies in a thread's registers, and tiles of the others in shared memory.

A pair costs 12 arithmetic instructions and a reciprocal square root, and the GPU's rate of issuing
them is the limit. So the aim is to issue nothing else: one read of shared memory serves all of a
thread's bodies, and the loop is unrolled.
"""

from typing import NamedTuple

import taichi as ti
import taichi.math as tm
from taichi.lang.simt import block

from crosskernel.kit import Buffer, Job, TaichiLauncher, blocks, require_listed

from .slices import slices_of
from .workload import Params

GPU_ONLY = True
TUNABLE = {
    "block": (128, 64, 256),
    "own": (8, 2, 4, 6),  # The bodies that a thread owns. Each costs nine registers.
    "tile": (512, 256, 1024),
    "unroll": (8, 2, 4, 16),  # Too long a loop overflows the instruction cache.
}
Rows, Slices = ti.types.ndarray(ti.f32, 2), ti.types.ndarray(ti.f32, 3)


class Layout(NamedTuple):
    block: int
    own: int
    tile: int
    unroll: int


@ti.func
def pull(other, own, softening_squared):
    # A body is x, y and z, with its mass in w.
    gap = other.xyz - own
    inverse = ti.rsqrt(softening_squared + gap.x * gap.x + gap.y * gap.y + gap.z * gap.z)
    return (other.w * inverse) * (inverse * inverse) * gap


@TaichiLauncher
@ti.kernel
def accelerate(
    bodies: Rows,
    partial: Slices,
    accelerations: Rows,
    groups: ti.i32,
    length: ti.i32,
    softening_squared: ti.f32,
    layout: ti.template(),
):
    # The grid has a block for each pair of a group of bodies and a slice of `length` others.
    threads = ti.static(layout.block)
    ti.loop_config(block_dim=threads)
    for thread in range(groups * partial.shape[0] * threads):
        tile = block.SharedArray((layout.tile,), tm.vec4)
        n, b, t = bodies.shape[0], thread // threads, thread & (threads - 1)
        part, first = b // groups, b % groups * threads * layout.own + t
        rows = [min(first + k * threads, n - 1) for k in ti.static(range(layout.own))]
        own = [tm.vec3(bodies[i, 0], bodies[i, 1], bodies[i, 2]) for i in ti.static(rows)]
        totals = [tm.vec3(0) for _ in ti.static(rows)]
        for number in range((min(length, n - part * length) + layout.tile - 1) // layout.tile):
            block.sync()  # The last tile may still be in use.
            for step in ti.static(range(layout.tile // threads)):
                wanted = part * length + number * layout.tile + step * threads + t
                j = min(wanted, n - 1)
                mass = bodies[j, 3] if j == wanted else 0.0  # Padding has no mass.
                tile[step * threads + t] = tm.vec4(bodies[j, 0], bodies[j, 1], bodies[j, 2], mass)
            block.sync()
            # Each tile has its own sums, so that small terms are not lost in a large total.
            sums = [tm.vec3(0) for _ in ti.static(rows)]
            for turn in range(layout.tile // layout.unroll):
                for step in ti.static(range(layout.unroll)):
                    other = tile[turn * layout.unroll + step]
                    for k in ti.static(range(layout.own)):
                        sums[k] += pull(other, own[k], softening_squared)
            for k in ti.static(range(layout.own)):
                totals[k] += sums[k]
        for k in ti.static(range(layout.own)):
            if first + k * threads < n:
                for axis in ti.static(range(3)):
                    partial[part, rows[k], axis] = totals[k][axis]
    # A second loop is a second launch. It adds up the slices.
    for i, axis in accelerations:
        total = 0.0
        for part in range(partial.shape[0]):
            total += partial[part, i, axis]
        accelerations[i, axis] = total


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_listed(job.tuning, TUNABLE)
    slices, _ = slices_of(job, job.tuning["block"] * job.tuning["own"], job.tuning["tile"])
    return {"partial": Buffer((slices, *job.shapes["accelerations"]))}


def run(job: Job[Params]) -> None:
    a, layout, n = job.arrays, Layout(**job.tuning), job.shapes["bodies"][0]
    group, softening_squared = layout.block * layout.own, job.params.softening**2
    _, length = slices_of(job, group, layout.tile)
    accelerate(
        a.bodies, a.partial, a.accelerations, blocks(n, group), length, softening_squared, layout
    )
