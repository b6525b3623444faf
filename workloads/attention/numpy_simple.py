"""Three steps with the scores stored, a block of heads at a time."""

import math

import numpy as np

from crosskernel.kit import Job

from .stored import stored_scores
from .workload import Params

FORCED_DIFFERENCE = "A matrix product cannot skip the masked scores, so it computes them too."
scratch = stored_scores


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    step = len(job.arrays.scores)
    for first in range(0, heads, step):
        q, k, v = (
            a[first : first + step].astype(np.float32)
            for a in (job.arrays.q, job.arrays.k, job.arrays.v)
        )
        scores = np.matmul(q, k.mT, out=job.arrays.scores[: len(q)])
        scores /= math.sqrt(d)
        if job.params.causal:
            np.copyto(scores, -np.inf, where=np.arange(keys) > np.arange(queries)[:, None])
        scores -= scores.max(axis=2, keepdims=True)  # So that no power overflows.
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=2, keepdims=True)
        job.arrays.out[first : first + step] = scores @ v
