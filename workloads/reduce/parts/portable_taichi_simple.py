"""The simple variant on Metal and Vulkan.

Without float64, atomic additions would lose the sum. So each thread adds up a few terms, and those
sums are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, blocks, taichi_add_rows

from .. import taichi_simple as simple

Array = ti.types.ndarray()
TERMS = 32  # Of one thread. Rounding errors grow with this.


@ti.kernel
def add_few(terms: Array, sums: Array):
    for thread in sums:
        total = 0.0
        for i in range(TERMS):
            at = i * sums.shape[0] + thread
            if at < terms.shape[0]:
                total += terms[at]
        sums[thread] = total


@ti.kernel
def keep(sums: Array, total: Array):
    total[0] = sums[0]


def scratch(job):
    return (
        {} if job.hardware.float64 else {"sums": Buffer((blocks(job.shapes["terms"][0], TERMS),))}
    )


def run(job):
    if job.hardware.float64:
        simple.run(job)
    else:
        add_few(job.arrays.terms, job.arrays.sums)
        taichi_add_rows(job.arrays.sums)
        keep(job.arrays.sums, job.arrays.total)
