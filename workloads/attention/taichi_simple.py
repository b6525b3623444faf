"""Three kernels with the scores stored, a block of heads at a time, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Job

from .stored import stored_scores
from .workload import Params

Array = ti.types.ndarray(ndim=3)
scratch = stored_scores


# An iteration owns one score. Taichi's arrays cannot be sliced, so `first` is the block's first
# head. Under a causal mask, query i sees only keys 0 to i.
@ti.kernel
def score(q: Array, k: Array, scores: Array, first: int, heads: int, causal: int):
    for h, i, j in ti.ndrange(heads, q.shape[1], k.shape[1]):
        if j <= i or not causal:
            total = 0.0
            for c in range(q.shape[2]):
                total += ti.f32(q[first + h, i, c]) * ti.f32(k[first + h, j, c])
            scores[h, i, j] = total / ti.sqrt(q.shape[2])


# An iteration owns a row. Subtracting the row's top score keeps the powers from overflowing.
@ti.kernel
def softmax(scores: Array, heads: int, causal: int):
    for h, i in ti.ndrange(heads, scores.shape[1]):
        seen = i + 1 if causal else scores.shape[2]
        top, total = scores[h, i, 0], 0.0
        for j in range(seen):
            top = max(top, scores[h, i, j])
        for j in range(seen):
            total += ti.exp(scores[h, i, j] - top)
        for j in range(seen):
            scores[h, i, j] = ti.exp(scores[h, i, j] - top) / total


# An iteration owns one element of the output.
@ti.kernel
def average(weights: Array, v: Array, out: Array, first: int, heads: int, causal: int):
    for h, i, c in ti.ndrange(heads, out.shape[1], out.shape[2]):
        total = 0.0
        for j in range(i + 1 if causal else v.shape[1]):
            total += weights[h, i, j] * ti.f32(v[first + h, j, c])
        out[first + h, i, c] = total


def run(job: Job[Params]) -> None:
    q, k, v, out = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    scores, causal = job.arrays.scores, int(job.params.causal)
    for first in range(0, q.shape[0], scores.shape[0]):
        heads = min(scores.shape[0], q.shape[0] - first)
        score(q, k, scores, first, heads, causal)
        softmax(scores, heads, causal)
        average(scores, v, out, first, heads, causal)
