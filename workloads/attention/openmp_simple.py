"""Three loops with the scores stored, a block of heads at a time."""

from crosskernel.kit import Job, OpenMP, dtypes

from .stored import stored_scores
from .workload import Params

kernels = OpenMP(__file__)
scratch = stored_scores


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    scores, causal = job.arrays.scores, int(job.params.causal)
    typed = kernels(T=dtypes.to_c(job.dtypes["q"]))
    for first in range(0, heads, len(scores)):
        q, k, v, out = (
            a[first : first + len(scores)]
            for a in (job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out)
        )
        rows = len(q) * queries
        typed.score(q, k, scores, rows, queries, keys, d, causal)
        typed.softmax(scores, rows, queries, keys, causal)
        typed.average(scores, v, out, rows, queries, keys, d, causal)
