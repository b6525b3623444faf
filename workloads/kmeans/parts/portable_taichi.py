"""The simple variant's last step on Metal and Vulkan.

There, Taichi cannot compile a division in a parallel loop's bound, and the device may lack
float64. So each slab's inertia has a place of its own, and those are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, blocks, taichi_add_rows

from ..slabs import SLAB_ROWS

Array = ti.types.ndarray()


@ti.kernel
def measure_slabs(points: Array, centres: Array, labels: Array, slabs: Array, d: ti.template()):
    for slab in slabs:
        total = ti.f64(0.0)
        for i in range(slab * SLAB_ROWS, min((slab + 1) * SLAB_ROWS, points.shape[0])):
            distance = 0.0
            for j in range(d):
                distance += (points[i, j] - centres[labels[i], j]) ** 2
            total += distance
        slabs[slab] = total


@ti.kernel
def keep(slabs: Array, inertia: Array):
    inertia[0] += slabs[0]


def buffers(job):
    return {"slabs": Buffer((blocks(job.most_rows("points"), SLAB_ROWS),), "float64")}


def measure_with(slabs):
    def measure(points, centres, labels, inertia, d):
        measure_slabs(points, centres, labels, slabs, d)
        taichi_add_rows(slabs)
        keep(slabs, inertia)

    return measure
