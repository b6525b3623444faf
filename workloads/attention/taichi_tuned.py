"""One fused kernel with an online softmax, and 8×8 tiles in each thread's registers."""

import math

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import Job, TaichiLauncher, blocks

from .schedule import heads_together
from .slabs import SLAB, THREADS, TILE_K, TILE_Q, packed
from .workload import Params

TUNABLE = {"unroll": (4, 2, 8)}  # Of a slab's steps.
GPU_ONLY = True
Heads, Flat, Constant = ti.types.ndarray(ndim=3), ti.types.ndarray(ndim=1), ti.template()
Four = ti.types.vector(4, ti.f32)  # Read from shared memory by one instruction.
MASKED = -3e38  # Below any score, and its weight is 0.
scratch = packed


# A team of 16 threads shares 8 queries, and its member m has the columns 4m to 4m + 3 of every 64.
# Key 16i + m becomes member m's i-th column, so that a slab of weights is one score of each member.
# Each slab is stored so that the four floats that a thread fetches are THREADS apart.
@TaichiLauncher
@ti.kernel
def pack(k: Heads, v: Heads, packed_k: Flat, packed_v: Flat, D: Constant):
    DEPTH, WIDTH = ti.static(blocks(D, SLAB) * SLAB, blocks(D, 64) * 64)
    for at in packed_k:
        tile, column = at // (DEPTH * TILE_K), interleaved(at)
        i, member = column % TILE_K // 64 * 4 + column % 4, column % 64 // 4
        packed_k[at] = element(k, tile, 16 * i + member, column // TILE_K % DEPTH)
    for at in packed_v:
        place = interleaved(at)
        packed_v[at] = element(v, at // (WIDTH * TILE_K), place // WIDTH % TILE_K, place % WIDTH)


@ti.func
def interleaved(at):
    """Where in shared memory's order this float belongs. Taichi has no vector loads from arrays,
    so a thread fills a `Four` by four loads, each of which should be coalesced."""
    return at // (4 * THREADS) * (4 * THREADS) + at % THREADS * 4 + at // THREADS % 4


@ti.func
def element(array: Constant, tile, j, c):
    """Of a tile, numbered through all heads. Zero outside the array."""
    tiles = (array.shape[1] + TILE_K - 1) // TILE_K
    row, value = tile % tiles * TILE_K + j, 0.0
    if row < array.shape[1] and c < array.shape[2]:
        value = ti.f32(array[tile // tiles, row, c])
    return value


@ti.func
def prefetch(fetched: Constant, array: Constant, at, COLUMNS: Constant):
    """Starts to load a thread's share of a slab, which is needed only after the next product."""
    for i in ti.static(range(COLUMNS // 8)):
        fetched[i] = array[at + i * THREADS]


@ti.func
def share(slab: Constant, fetched: Constant, t, COLUMNS: Constant):
    for i in ti.static(range(COLUMNS // 8)):
        slab[i // 4 * THREADS + t][i % 4] = fetched[i]


@ti.func
def multiply(result: Constant, left: Constant, at, right: Constant, member, SHAPE: Constant):
    """Adds a slab's products. Four 16-byte reads of shared memory feed 64 multiply-adds."""
    STRIDE, COLUMNS, UNROLL = ti.static(SHAPE)
    for part in range(SLAB // UNROLL):
        # The masks change nothing, but show LLVM that no index wraps, so it merges the reads.
        a = (at + part * UNROLL * STRIDE) & 0xFFFF
        b = (member + part * UNROLL * (COLUMNS // 4)) & 0xFFFF
        for step in ti.static(range(UNROLL)):
            x = ti.Vector([left[a + (step * STRIDE + r // 4)][r % 4] for r in ti.static(range(8))])
            for i in ti.static(range(COLUMNS // 16)):
                result[i] += x * right[b + (step * COLUMNS // 4 + i // 4 * 16)][i % 4]


@ti.func
def pick(columns: Constant, index):
    """columns[index]. Registers cannot be indexed at run time, and unrolling the loops that ask
    would take Taichi several times as long to compile."""
    column = columns[0]
    for i in ti.static(range(1, len(columns))):
        column = ti.select(index == i, columns[i], column)
    return column


@ti.func
def from_lane(values, step):
    """The vector of lane (this lane ^ step). Taichi has this shuffle only for integers."""
    result = values
    for r in ti.static(range(8)):
        bits = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(values[r], ti.i32), step)
        result[r] = ti.bit_cast(bits, ti.f32)
    return result


# A block owns TILE_Q queries, and walks the keys TILE_K at a time. Weights are relative to the top
# score so far, and when that rises, what has been summed is scaled down. Both products pass through
# shared memory a slab at a time. `scores` and `sums` are lists of a thread's columns, each a vector
# over its 8 queries.
@TaichiLauncher
@ti.kernel
def attend(
    q: Heads,
    k: Flat,
    v: Flat,
    out: Heads,
    keys: int,
    causal: int,
    together: int,
    D: Constant,
    UNROLL: Constant,
):
    DEPTH, WIDTH = ti.static(blocks(D, SLAB) * SLAB, blocks(D, 64) * 64)
    ROW, SCALE = ti.static(TILE_Q // 4, 1 / math.sqrt(D))
    ti.loop_config(block_dim=THREADS)
    for thread in range(q.shape[0] * ((q.shape[1] + TILE_Q - 1) // TILE_Q) * THREADS):
        own = block.SharedArray((DEPTH * ROW,), Four)
        slab = block.SharedArray((SLAB * TILE_K // 4,), Four)
        weights = block.SharedArray((SLAB * (ROW + 1),), Four)  # Padded, against bank conflicts.
        t, queries = thread & (THREADS - 1), q.shape[1]
        head, tile = place_of(
            thread // THREADS, q.shape[0], (queries + TILE_Q - 1) // TILE_Q, together
        )
        team, member = t >> 4, t & 15
        row = tile * TILE_Q + team * 8
        end = ti.select(causal, min(keys, (tile + 1) * TILE_Q), keys)
        padded = (keys + TILE_K - 1) // TILE_K * TILE_K
        k_at, v_at = head * padded * DEPTH + t, head * padded * WIDTH + t
        for step in range(DEPTH // 2):
            i, c, value = tile * TILE_Q + (t & 63), 2 * step + (t >> 6), 0.0
            if (i < queries) & (c < D):
                value = ti.f32(q[head, i, c])
            own[step * 2 * ROW + (t >> 2)][t & 3] = value

        top, total = ti.Vector([MASKED] * 8), ti.Vector([0.0] * 8)
        sums = [ti.Vector([0.0] * 8) for _ in ti.static(range(WIDTH // 16))]
        fetched = ti.Vector([0.0] * 16)
        prefetch(fetched, k, k_at, TILE_K)
        for key_tile in range((end + TILE_K - 1) // TILE_K):
            scores = [ti.Vector([0.0] * 8) for _ in ti.static(range(8))]
            for part in range(DEPTH // SLAB):
                block.sync()
                share(slab, fetched, t, TILE_K)
                block.sync()
                k_at += SLAB * TILE_K
                if part + 1 < DEPTH // SLAB:
                    prefetch(fetched, k, k_at, TILE_K)
                else:
                    prefetch(fetched, v, v_at, WIDTH)
                at = part * SLAB * ROW + 2 * team
                multiply(scores, own, at, slab, member, ti.static((ROW, TILE_K, UNROLL)))

            rows = ti.Vector([row + r for r in ti.static(range(8))])
            seen = ti.select(causal, rows + 1, keys) - key_tile * TILE_K - member
            best = top
            for i in ti.static(range(8)):
                scores[i] = ti.select(16 * i < seen, scores[i], MASKED)
                best = ti.max(best, scores[i])
            for bit in range(4):
                best = ti.max(best, from_lane(best, 1 << bit))
            fade = ti.exp((top - best) * SCALE)
            top = best
            total *= fade
            for i in ti.static(range(WIDTH // 16)):
                sums[i] *= fade
            for i in ti.static(range(8)):
                scores[i] = ti.exp((scores[i] - top) * SCALE)
                total += scores[i]

            for part in range(TILE_K // SLAB):
                block.sync()
                share(slab, fetched, t, WIDTH)
                column = pick(scores, part)
                for r in ti.static(range(8)):
                    weights[member * (ROW + 1) + 2 * team + r // 4][r % 4] = column[r]
                block.sync()
                v_at += SLAB * WIDTH
                if part + 1 < TILE_K // SLAB:
                    prefetch(fetched, v, v_at, WIDTH)
                elif (key_tile + 1) * TILE_K < end:
                    prefetch(fetched, k, k_at, TILE_K)
                multiply(sums, weights, 2 * team, slab, member, ti.static((ROW + 1, WIDTH, UNROLL)))

        for bit in range(4):
            total += from_lane(total, 1 << bit)
        for part in range(WIDTH // 16):
            c, column = (part >> 2) * 64 + 4 * member + (part & 3), pick(sums, part) / total
            for r in ti.static(range(8)):
                if (row + r < queries) & (c < D):
                    out[head, row + r, c] = column[r]


@ti.func
def place_of(index, heads, tiles, together):
    """The index-th block's head and tile of queries. Heads are taken `together` at a time, to stay
    in the L2 cache, and among those the last queries go first, as they see the most keys."""
    first = index // tiles // together * together
    within, count = index - first * tiles, min(together, heads - first)
    return first + within % count, tiles - 1 - within // count


def run(job: Job[Params]) -> None:
    q, k, v, out = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    slabs, (_, keys, d) = (job.arrays.packed_k, job.arrays.packed_v), job.shapes["k"]
    pack(k, v, *slabs, d)
    together = heads_together(job, 4)
    attend(q, *slabs, out, keys, int(job.params.causal), together, d, job.tuning["unroll"])
