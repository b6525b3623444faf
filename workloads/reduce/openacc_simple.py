"""One loop with a reduction clause."""

from crosskernel.kit import Job, OpenACC, dtypes

from .workload import Params

kernels = OpenACC(__file__)


def run(job: Job[Params]) -> None:
    terms = job.arrays.terms
    kernels(T=dtypes.to_c(terms.dtype)).reduce(terms, job.arrays.total, len(terms))
