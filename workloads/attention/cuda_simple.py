"""Three kernels with the scores stored, a block of heads at a time."""

from crosskernel.kit import Job, Kernels, dtypes

from .stored import stored_scores
from .workload import Params

TUNABLE = {"block": (128, 32, 64, 256)}
kernels = Kernels(__file__)
scratch = stored_scores


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    scores, causal = job.arrays.scores, int(job.params.causal)
    typed = kernels(T=dtypes.to_cuda(job.dtypes["q"]))
    for first in range(0, heads, len(scores)):
        q, k, v, out = (
            a[first : first + len(scores)]
            for a in (job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out)
        )
        rows = len(q) * queries
        typed.score[rows, job.tuning["block"]](q, k, scores, queries, keys, d, causal)
        typed.softmax[rows, 32](scores, queries, keys, causal)
        typed.average[rows, d](scores, v, out, queries, keys, d, causal)
