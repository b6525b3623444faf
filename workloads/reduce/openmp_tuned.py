"""Vectors of sums, fed from several stretches of the array at once."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

TUNABLE = {"streams": (4, 1, 2, 8)}
kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    terms = job.arrays.terms
    compiled = kernels(T=dtypes.to_c(terms.dtype), STREAMS=job.tuning["streams"])
    compiled.reduce(terms, job.arrays.total, len(terms))
