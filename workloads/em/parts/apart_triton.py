"""The `apart` regime for diagonal covariances: E writes the shares to memory, and M reads them.

A thread holds a small tile of results in registers, as in a fast matrix product, so each load feeds
many operations. `tl.dot` could do the work if (x − mean)² were expanded to x² − 2x·mean + mean²,
but those terms cancel and lose their digits when a component is tight.
"""

import triton
import triton.language as tl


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
    GROUP: tl.constexpr,
):
    # A program owns a block of points, and scores it against a group of components at a time. A
    # score becomes a share only once all of its point's scores are known, so all groups but the
    # last are parked in `shares` until then.
    block = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    point, p = points + tl.minimum(block, n - 1) * D, block[:, None]
    own = shares + tl.minimum(p, n - 1) * K
    top, total = tl.full([BLOCK, 1], float("-inf"), tl.float32), tl.zeros([BLOCK, 1], tl.float32)
    scores = tl.zeros([BLOCK, GROUP], tl.float32)
    WAITING: tl.constexpr = (K - 1) // GROUP * GROUP
    for first in range(0, K, GROUP):
        c = first + tl.arange(0, GROUP)[None, :]
        # These are zeros, made from a load because Triton picks a tile's layout over threads from
        # its loads. This layout gives a thread four components of a few points. `tl.zeros` would
        # give it one component of many points, which takes three times the loads.
        distances = 0 * tl.load(model + K + c + 0 * p, mask=c < K, other=0.0)
        for j in tl.range(D, loop_unroll_factor=4):
            mean = tl.load(model + (1 + j) * K + c, mask=c < K, other=0.0)
            scale = tl.load(model + (1 + D + j) * K + c, mask=c < K, other=0.0)
            whitened = (tl.load(point + j)[:, None] - mean) * scale
            distances += whitened * whitened
        scores = tl.load(model + c, mask=c < K, other=float("-inf")) - distances
        if first < WAITING:
            tl.store(own + c, scores, mask=p < n)
        # A running log-sum-exp: `total` is relative to `top`, so it is rescaled when that rises.
        higher = tl.maximum(top, tl.max(scores, axis=1, keep_dims=True))
        powers = tl.sum(tl.exp(scores - higher), axis=1, keep_dims=True)
        top, total = higher, total * tl.exp(top - higher) + powers

    c, share = tl.arange(0, GROUP)[None, :], 1 / total
    tl.store(own + WAITING + c, tl.exp(scores - top) * share, mask=(p < n) & (WAITING + c < K))
    for first in range(0, WAITING, GROUP):
        tl.debug_barrier()  # A score may be read by another thread than wrote it.
        waited = tl.load(own + first + c, mask=p < n, other=float("-inf"))
        tl.debug_barrier()
        tl.store(own + first + c, tl.exp(waited - top) * share, mask=p < n)
    log_likelihood = tl.sum(tl.where(p < n, top + tl.log(total), 0.0).to(tl.float64))
    tl.atomic_add(log_likelihoods + step, log_likelihood / rows, sem="relaxed")


@triton.jit(do_not_specialize=["n"])
def maximise_kernel(
    points,
    model,
    shares,
    sums,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    RUN: tl.constexpr,
    COLUMNS: tl.constexpr,
    GROUP: tl.constexpr,
):
    # A program walks a run of rows with a tile of sums, columns × components, in its registers.
    ACROSS: tl.constexpr = (D + COLUMNS - 1) // COLUMNS
    TILES: tl.constexpr = ACROSS * ((K + GROUP - 1) // GROUP)
    tile, first = tl.program_id(0) % TILES, tl.program_id(0) // TILES * RUN
    j = tile % ACROSS * COLUMNS + tl.arange(0, COLUMNS)
    c = tile // ACROSS * GROUP + tl.arange(0, GROUP)
    cells, inside = (1 + j[:, None]) * K + c[None, :], (j[:, None] < D) & (c[None, :] < K)
    means = tl.load(model + cells, mask=inside, other=0.0)
    counts, firsts = tl.zeros([GROUP], tl.float32), tl.zeros_like(means)
    seconds, row, last = firsts, first, tl.minimum(first + RUN, n) - 1
    while row <= last:
        for ahead in tl.static_range(4):  # Loads in flight.
            p = tl.minimum(row + ahead, last)
            share = tl.load(shares + p * K + c, mask=c < tl.where(p < row + ahead, 0, K), other=0.0)
            gaps = tl.load(points + p * D + j, mask=j < D, other=0.0)[:, None] - means
            weighted = share[None, :] * gaps
            counts += share
            firsts += weighted
            seconds += weighted * gaps
        row += 4
    if tile % ACROSS == 0:
        tl.atomic_add(sums + c, counts.to(tl.float64), c < K, "relaxed")
    tl.atomic_add(sums + cells, firsts.to(tl.float64), inside, "relaxed")
    tl.atomic_add(sums + D * K + cells, seconds.to(tl.float64), inside, "relaxed")
