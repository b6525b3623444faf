"""One fused kernel with an online softmax, on tensor cores in the half types."""

import math

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from crosskernel.kit import Job, blocks

from .schedule import heads_together
from .workload import Params


# A program owns TILE_Q queries, and walks the keys TILE_K at a time. Weights are relative to the
# top score so far, and when that rises, what has been summed is scaled down.
@triton.jit(do_not_specialize=["heads", "queries", "keys", "causal", "together"])
def attend(
    q,
    k,
    v,
    out,
    heads,
    queries,
    keys,
    causal,
    together,
    scale,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    CHUNK: tl.constexpr,
    TILE_Q: tl.constexpr,
    TILE_K: tl.constexpr,
    BULK: tl.constexpr,
):
    head, tile = place_of(tl.program_id(0), heads, tl.cdiv(queries, TILE_Q), together)
    first_row = tile * TILE_Q
    rows = first_row + tl.arange(0, TILE_Q)
    if CHUNK == WIDTH:
        own = load(q, head, first_row, 0, queries, D, TILE_Q, WIDTH, BULK)
    top, total = tl.full((TILE_Q,), -3e38, tl.float32), tl.zeros((TILE_Q,), tl.float32)
    sums = tl.zeros((TILE_Q, WIDTH), tl.float32)

    # Only the keys from `edge` on need a mask, so they get a copy of the loop to themselves.
    seen = tl.where(causal != 0, rows + 1, keys)
    edge = tl.where(causal != 0, first_row, keys) // TILE_K * TILE_K
    end = tl.where(causal != 0, tl.minimum(first_row + TILE_Q, keys), keys)
    for masked in tl.static_range(2):
        for first_key in range(edge if masked else 0, end if masked else edge, TILE_K):
            if CHUNK == WIDTH:
                others = load(k, head, first_key, 0, keys, D, TILE_K, WIDTH, BULK)
                scores = tl.dot(own, others.T, input_precision="ieee")
            else:  # Without tensor cores, a thread needs whole rows of both operands in registers.
                scores = tl.zeros((TILE_Q, TILE_K), tl.float32)
                for column in range(0, D, CHUNK):
                    part = load(q, head, first_row, column, queries, D, TILE_Q, CHUNK, BULK)
                    others = load(k, head, first_key, column, keys, D, TILE_K, CHUNK, BULK)
                    scores = tl.dot(part, others.T, scores, input_precision="ieee")
            if masked:
                visible = first_key + tl.arange(0, TILE_K)[None, :] < seen[:, None]
                scores = tl.where(visible, scores, -3e38)
            best = tl.maximum(top, tl.max(scores, 1))
            # Subtract, and only then scale, or huge scores would leave a huge rounding error.
            weights = tl.exp2((scores - best[:, None]) * scale)
            fade = tl.exp2((top - best) * scale)
            top, total = best, total * fade + tl.sum(weights, 1)
            sums *= fade[:, None]
            values = load(v, head, first_key, 0, keys, D, TILE_K, WIDTH, BULK)
            sums = tl.dot(weights.to(values.dtype), values, sums, input_precision="ieee")

    i, c = rows[:, None], tl.arange(0, WIDTH)[None, :]
    tl.store(out + (head * queries + i) * D + c, sums / total[:, None], (i < queries) & (c < D))


@triton.jit
def place_of(index, heads, tiles, together):
    """The index-th program's head and tile of queries. Heads are taken `together` at a time, to
    stay in the L2 cache, and among those the last queries go first, as they see the most keys."""
    first = index // tiles // together * together
    within, count = index - first * tiles, tl.minimum(together, heads - first)
    return first + within % count, tiles - 1 - within // count


@triton.jit
def load(
    array,
    head,
    row,
    column,
    length,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    BULK: tl.constexpr,
):
    """With zeros outside the array. With BULK, it is a descriptor for Hopper's copy engine."""
    if BULK:
        tile = array.load([head, row, column]).reshape(ROWS, COLUMNS)
    else:
        i, c = row + tl.arange(0, ROWS)[:, None], column + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(array + (head * length + i) * D + c, (i < length) & (c < D), 0)
    return tile


def uses_tensor_cores(job: Job[Params]) -> bool:
    return job.dtypes["q"] != "float32"


def launch_shape(job: Job[Params]) -> tuple[int, int, int, int]:
    """A tile's queries and keys, the warps, and how many tiles of keys are in shared memory."""
    if not uses_tensor_cores(job):
        return 64, 32, 8, 2  # With more for each thread, registers spill.
    return (128, 128, 8, 3) if job.hardware.capability == 90 else (64, 64, 4, 2)


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    q, k, v, out = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    tile_q, tile_k, warps, stages = launch_shape(job)
    width = max(16, triton.next_power_of_2(d))  # tl.dot takes no fewer than 16.
    chunk = width if uses_tensor_cores(job) else 16
    bulk = uses_tensor_cores(job) and job.hardware.capability == 90 and d % 8 == 0
    sizes = heads, queries, keys, int(job.params.causal), heads_together(job, q.element_size())
    if bulk:
        q = TensorDescriptor.from_tensor(q, [1, tile_q, width])
        k, v = (TensorDescriptor.from_tensor(a, [1, tile_k, width]) for a in (k, v))
    scale = math.log2(math.e) / math.sqrt(d)  # The hardware's exponential is a power of two.
    constants = d, width, chunk, tile_q, tile_k, bulk
    attend[(heads * blocks(queries, tile_q),)](
        q, k, v, out, *sizes, scale, *constants, num_warps=warps, num_stages=stages
    )
