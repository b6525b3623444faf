"""The `apart` regime for full covariances, as float32 matrix products.

For one component, whitening a block of points is a matrix product, and so is summing their weighted
outer products. `tl.dot` does both, reusing each loaded value many times.
"""

import triton
import triton.language as tl

LEAST_SIDE = 16  # The shortest side of a tile that `tl.dot` accepts.


@triton.jit(do_not_specialize=["step", "rows", "n"])
def expect_kernel(
    points,
    model,
    shares,
    log_likelihoods,
    step,
    rows,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a block of points. It scores them against each component in turn, keeping a
    # running log-sum-exp, and then turns the stored scores into shares.
    p = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    i, j = tl.arange(0, COLUMNS)[:, None], tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(points + p[:, None] * D + j, mask=(p[:, None] < n) & (j < D), other=0.0)
    top, total = tl.full([BLOCK], float("-inf"), tl.float32), tl.zeros([BLOCK], tl.float32)
    for c in tl.range(K, num_stages=1):
        gaps = tile - tl.load(model + (1 + j) * K + c, mask=j < D, other=0.0)
        transposed = tl.load(model + (1 + D + j * D + i) * K + c, mask=(i < D) & (j < D), other=0.0)
        whitened = tl.dot(gaps, transposed, input_precision="ieee")
        score = tl.load(model + c) - tl.sum(whitened * whitened, axis=1)
        score = tl.where(p < n, score, 0.0)
        tl.store(shares + c * n + p, score, mask=p < n)
        higher = tl.maximum(top, score)
        top, total = higher, total * tl.exp(top - higher) + tl.exp(score - higher)
    tl.debug_barrier()  # A score may be read by another thread than wrote it.
    for c in range(K):
        score = tl.load(shares + c * n + p, mask=p < n, other=0.0)
        tl.store(shares + c * n + p, tl.exp(score - top) / total, mask=p < n)
    own = tl.where(p < n, top + tl.log(total), 0.0).to(tl.float64)
    tl.atomic_add(log_likelihoods + step, tl.sum(own) / rows, sem="relaxed")


@triton.jit(do_not_specialize=["n"])
def maximise_kernel(
    points,
    model,
    shares,
    sums,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program adds one block of points to one component's sums. Those are float64, since a
    # float32 stops growing long before a million points are added.
    c, columns = tl.program_id(0) % K, tl.arange(0, COLUMNS)
    p = (tl.program_id(0) // K).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    i, j = columns[:, None], columns[None, :]
    tile = tl.load(points + p[:, None] * D + j, mask=(p[:, None] < n) & (j < D), other=0.0)
    gaps = tile - tl.load(model + (1 + j) * K + c, mask=j < D, other=0.0)
    share = tl.load(shares + c * n + p, mask=p < n, other=0.0)
    weighted = share[:, None] * gaps
    firsts = sums + (1 + columns) * K + c
    tl.atomic_add(sums + c, tl.sum(share).to(tl.float64), sem="relaxed")
    tl.atomic_add(firsts, tl.sum(weighted, axis=0).to(tl.float64), columns < D, "relaxed")
    seconds = tl.dot(tl.trans(weighted), gaps, input_precision="ieee").to(tl.float64)
    tl.atomic_add(sums + (1 + D + i * D + j) * K + c, seconds, (i < D) & (j <= i), "relaxed")
