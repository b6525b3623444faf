"""The simple variant's log-likelihood, on a GPU without float64.

Atomic additions in float32 would lose it. So E leaves each point's in a last column of the shares,
and they are added in a tree.
"""

import taichi as ti

from crosskernel.kit import Buffer, taichi_add_rows

from ..steps import shares_buffer

Array = ti.types.ndarray()


@ti.kernel
def gather(shares: Array, terms: Array):
    for p in terms:
        terms[p] = shares[p, shares.shape[1] - 1]


@ti.kernel
def keep(terms: Array, log_likelihoods: Array, step: ti.i32):
    log_likelihoods[step] = terms[0] / terms.shape[0]


def buffers(job):
    shares = shares_buffer(job, job.shapes["start"][0] + 1)
    return {"shares": shares, "terms": Buffer(shares.shape[:1])}


def with_total(expect, terms):
    """One call has all the points, since such a GPU cannot stream."""

    def e_step(points, model, shares, log_likelihoods, step, *rest):
        expect(points, model, shares, log_likelihoods, step, *rest)
        gather(shares, terms)
        taichi_add_rows(terms)
        keep(terms, log_likelihoods, step)

    return e_step
