"""The simple variant on Metal and Vulkan, where its last step differs.

There, Taichi cannot compile a division in a parallel loop's bound, and the device may lack
float64. So each slab's inertia has a place of its own, and those are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, blocks, taichi_add_rows

from ..lloyd import lloyd
from ..slabs import SLAB_ROWS, slab_buffers
from ..taichi_simple import assign, begin, squared_distance, update

Array = ti.types.ndarray()


@ti.kernel
def measure_slabs(points: Array, centres: Array, labels: Array, slabs: Array, d: ti.template()):
    for slab in slabs:
        total = ti.f64(0.0)
        for i in range(slab * SLAB_ROWS, min((slab + 1) * SLAB_ROWS, points.shape[0])):
            total += squared_distance(points, i, centres, labels[i], d)
        slabs[slab] = total


@ti.kernel
def keep(slabs: Array, inertia: Array):
    inertia[0] += slabs[0]


def scratch(job):
    slabs = Buffer((blocks(job.most_rows("points"), SLAB_ROWS),), "float64")
    return slab_buffers(job) | {"slabs": slabs}


def run(job):
    a, (_, d) = job.arrays, job.shapes["start"]

    def measure(points, labels):
        measure_slabs(points, a.centres, labels, a.slabs, d)
        taichi_add_rows(a.slabs)
        keep(a.slabs, a.inertia)

    begin(a.start, a.centres, a.sums, a.changed, a.inertia)
    return lloyd(
        job,
        lambda points, labels, mark: assign(points, a.centres, labels, a.sums, a.changed, mark, d),
        lambda: update(a.centres, a.chosen_by, a.sizes, a.sums, a.totals, d),
        measure,
        a.sums,
    )
