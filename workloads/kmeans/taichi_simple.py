"""A parallel loop over the points, and private sums per slab of rows. Runs on a CPU too."""

import taichi as ti

from crosskernel.kit import Buffer, Job

from .lloyd import lloyd
from .slabs import SLAB_ROWS, slab_buffers
from .workload import Params

Array = ti.types.ndarray()


@ti.func
def squared_distance(points: ti.template(), i, centres: ti.template(), c, d):
    total = 0.0
    for j in range(d):
        total += (points[i, j] - centres[c, j]) ** 2
    return total


@ti.kernel
def begin(start: Array, centres: Array, sums: Array, changed: Array, inertia: Array):
    for c, j in start:
        centres[c, j] = start[c, j]
    for slab, c, j in sums:
        sums[slab, c, j] = 0
    changed[0] = 0
    inertia[0] = 0


@ti.kernel
def assign(
    points: Array,
    centres: Array,
    labels: Array,
    sums: Array,
    changed: Array,
    mark: ti.i32,
    d: ti.template(),
):
    """A thread labels a point. Then a thread adds up one column of one slab, into sums that no
    other touches: atomics would be many times slower on a CPU. Column d counts the points."""
    n, slabs = points.shape[0], sums.shape[0]
    for i in range(n):
        best, least = 0, 1e38
        for c in range(centres.shape[0]):
            distance = squared_distance(points, i, centres, c, d)
            if distance < least:
                best, least = c, distance
        if mark and labels[i] != best:
            changed[0] = mark
        labels[i] = best
    for slab, j in ti.ndrange(slabs, d + 1):
        rows = (n + slabs - 1) // slabs
        for i in range(slab * rows, min((slab + 1) * rows, n)):
            value = 1.0
            if j < d:
                value = points[i, j]
            sums[slab, labels[i], j] = sums[slab, labels[i], j] + value  # += would be atomic.


@ti.kernel
def update(
    centres: Array, chosen_by: Array, sizes: Array, sums: Array, totals: Array, d: ti.template()
):
    """A thread adds up one sum over all slabs, and clears it for the next pass."""
    for c, j in totals:
        total = ti.f64(0.0)
        for slab in range(sums.shape[0]):
            total += sums[slab, c, j]
            sums[slab, c, j] = 0
        totals[c, j] = total
    for c, j in centres:
        count = totals[c, d]
        chosen_by[c, j] = centres[c, j]
        if count > 0:
            centres[c, j] = ti.f32(totals[c, j] / count)
        if j == 0:
            sizes[c] = ti.i32(count)


@ti.kernel
def measure(points: Array, centres: Array, labels: Array, inertia: Array, d: ti.template()):
    """A thread adds up the squared distances of a few rows."""
    n = points.shape[0]
    for slab in range((n + SLAB_ROWS - 1) // SLAB_ROWS):
        total = ti.f64(0.0)
        for i in range(slab * SLAB_ROWS, min((slab + 1) * SLAB_ROWS, n)):
            total += squared_distance(points, i, centres, labels[i], d)
        inertia[0] += total


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return slab_buffers(job)


def run(job: Job[Params]) -> dict[str, int]:
    a, (_, d) = job.arrays, job.shapes["start"]
    begin(a.start, a.centres, a.sums, a.changed, a.inertia)
    return lloyd(
        job,
        lambda points, labels, mark: assign(points, a.centres, labels, a.sums, a.changed, mark, d),
        lambda: update(a.centres, a.chosen_by, a.sizes, a.sums, a.totals, d),
        lambda points, labels: measure(points, a.centres, labels, a.inertia, d),
        a.sums,
    )
