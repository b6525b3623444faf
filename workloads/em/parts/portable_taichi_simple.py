"""The simple variant on Metal and Vulkan, whose log-likelihood differs without float64.

Atomic additions in float32 would lose it. So E leaves each point's in a last column of the shares,
and they are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, taichi_add_rows

from .. import taichi_simple as simple
from ..steps import iterate, shares_buffer

Array = ti.types.ndarray()


@ti.kernel
def gather(shares: Array, terms: Array):
    for p in terms:
        terms[p] = shares[p, shares.shape[1] - 1]


@ti.kernel
def keep(terms: Array, log_likelihoods: Array, step: ti.i32):
    log_likelihoods[step] = terms[0] / terms.shape[0]


def scratch(job):
    if job.hardware.float64:
        return simple.scratch(job)
    shares = shares_buffer(job, job.shapes["start"][0] + 1)
    return simple.scratch(job) | {"shares": shares, "terms": Buffer(shares.shape[:1])}


def run(job):
    if job.hardware.float64:
        simple.run(job)
        return
    a, (rows, d), k = job.arrays, job.shapes["points"], job.shapes["start"][0]
    state = (a.start, a.mixture, a.previous, a.model, a.sums, a.log_likelihoods)
    form = (d, job.params.full)

    def expect(points, step):  # These are all the points, since such a GPU cannot stream.
        simple.expect(points, a.model, a.shares, a.log_likelihoods, step, rows, k, *form)
        gather(a.shares, a.terms)
        taichi_add_rows(a.terms)
        keep(a.terms, a.log_likelihoods, step)

    iterate(
        job,
        lambda step: simple.finish(*state, step, rows, job.params.reg, *form),
        expect,
        lambda points: simple.maximise(points, a.model, a.shares, a.sums, k, *form),
    )
