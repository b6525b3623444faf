"""Three kernels with the scores stored, a block of heads at a time."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .stored import stored_scores
from .workload import Params

TUNABLE = {"tile": (32, 16, 64)}
scratch = stored_scores


# A program owns TILE queries of one head, and walks the keys that they see. Under a causal mask,
# query i sees only keys 0 to i. Without "ieee", tl.dot would round its operands to TF32.
@triton.jit
def score(q, k, scores, queries, keys, d, causal, TILE: tl.constexpr):
    head, i, end = place(queries, keys, causal, TILE)
    for start in range(0, end, TILE):
        j, sums = start + tl.arange(0, TILE)[:, None], tl.zeros((TILE, TILE), tl.float32)
        for column in range(0, d, TILE):
            c = column + tl.arange(0, TILE)[None, :]
            own = tl.load(q + (head * queries + i) * d + c, (i < queries) & (c < d), 0)
            others = tl.load(k + (head * keys + j) * d + c, (j < keys) & (c < d), 0)
            sums = tl.dot(own.to(tl.float32), others.to(tl.float32).T, sums, input_precision="ieee")
        at = scores + (head * queries + i) * keys + j.T
        tl.store(at, sums / tl.sqrt(d * 1.0), (i < queries) & (keys > j.T))


# Subtracting a row's top score keeps the powers from overflowing.
@triton.jit
def softmax(scores, queries, keys, causal, TILE: tl.constexpr):
    head, i, end = place(queries, keys, causal, TILE)
    j = tl.arange(0, TILE)[None, :]
    at = scores + (head * queries + i) * keys + j
    seen = tl.where(i < queries, tl.where(causal != 0, i + 1, keys), 0)
    top, total = tl.full((TILE, 1), -3e38, tl.float32), tl.zeros((TILE, 1), tl.float32)
    for start in range(0, end, TILE):
        tile = tl.load(at + start, start + j < seen, -3e38)
        top = tl.maximum(top, tl.max(tile, 1, keep_dims=True))
    for start in range(0, end, TILE):
        tile = tl.load(at + start, start + j < seen, -3e38)
        total += tl.sum(tl.exp(tile - top), 1, keep_dims=True)
    for start in range(0, end, TILE):
        tile = tl.load(at + start, start + j < seen, -3e38)
        tl.store(at + start, tl.exp(tile - top) / total, (i < queries) & (start + j < keys))


@triton.jit
def average(weights, v, out, queries, keys, d, causal, TILE: tl.constexpr, WIDTH: tl.constexpr):
    head, i, end = place(queries, keys, causal, TILE)
    c, sums = tl.arange(0, WIDTH)[None, :], tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, end, TILE):
        j = start + tl.arange(0, TILE)[:, None]
        tile = tl.load(weights + (head * queries + i) * keys + j.T, (i < queries) & (keys > j.T), 0)
        values = tl.load(v + (head * keys + j) * d + c, (j < keys) & (c < d), 0).to(tl.float32)
        sums = tl.dot(tile, values, sums, input_precision="ieee")
    tl.store(out + (head * queries + i) * d + c, sums, (i < queries) & (c < d))


@triton.jit
def place(queries, keys, causal, TILE: tl.constexpr):
    """This program's head, its queries as a column, and the end of the keys that they see."""
    tiles = tl.cdiv(queries, TILE)
    head, first = tl.program_id(0) // tiles, tl.program_id(0) % tiles * TILE
    return head, first + tl.arange(0, TILE)[:, None], tl.where(causal != 0, first + TILE, keys)


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    scores, causal = job.arrays.scores, int(job.params.causal)
    tile = interpreter_block(job.tuning["tile"], queries, 256)
    width = max(16, triton.next_power_of_2(d))  # tl.dot takes no fewer than 16.
    for first in range(0, heads, len(scores)):
        q, k, v, out = (
            a[first : first + len(scores)]
            for a in (job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out)
        )
        grid = (len(q) * blocks(queries, tile),)
        score[grid](q, k, scores, queries, keys, d, causal, tile)
        softmax[grid](scores, queries, keys, causal, tile)
        average[grid](scores, v, out, queries, keys, d, causal, tile, width)
