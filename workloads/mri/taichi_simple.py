"""A parallel loop over the voxels, with a loop over the samples inside it. Runs on a CPU too."""

from typing import Any

import taichi as ti
import taichi.math as tm

from crosskernel.kit import Job

from .sums import sum_and_solve
from .workload import Params

FORCED_DIFFERENCE = "the GPU's approximate sine and cosine: Taichi's fast math is all or nothing"
Rows = ti.types.ndarray(ti.f32, 2)


@ti.kernel
def add(k: Rows, phi: Rows, values: Rows, voxels: Rows, sums: Rows, first: ti.i32, stop: ti.i32):
    # An iteration of the outer loop owns a voxel, and keeps its sum in a local variable.
    for i in range(first, stop):
        position, total = tm.vec3(voxels[i, 0], voxels[i, 1], voxels[i, 2]), tm.vec2(0)
        for m in range(k.shape[0]):
            weight = tm.cmul(tm.vec2(phi[m, 0], -phi[m, 1]), tm.vec2(values[m, 0], values[m, 1]))
            phase = 2 * tm.pi * position.dot(tm.vec3(k[m, 0], k[m, 1], k[m, 2]))
            total += tm.cmul(weight, tm.vec2(ti.cos(phase), ti.sin(phase)))
        sums[i, 0] += total.x
        sums[i, 1] += total.y


def run(job: Job[Params]) -> dict[str, Any]:
    return sum_and_solve(job, add)
