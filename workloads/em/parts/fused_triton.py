# Triton grows tuples as it compiles, which mypy cannot follow.
# mypy: disable-error-code="assignment, misc"
"""The `fused` regime: E and M in one kernel, for few components of few columns.

A thread owns a component, whose parameters and sums stay in its registers for the whole launch.
LANES adjacent threads read the same point, each scores it against its own component, and a softmax
across them gives the shares. So the shares never reach memory, and M reuses E's x − mean. Triton
has no arrays private to a thread, so each value is a tile with one element for each thread, and
vectors and matrices are tuples of such tiles.
"""

import triton
import triton.language as tl


@triton.constexpr_function
def leftmost(i, full):
    """The first column of a covariance's row that is used."""
    return 0 if full else i


@triton.jit
def load_point(points, p, n, D: tl.constexpr):
    """A tile for each coordinate. Rows past the end repeat the last."""
    row, point = points + tl.minimum(p, n - 1) * D, ()
    for j in tl.static_range(D):
        point += (tl.load(row + j),)
    return point


@triton.jit
def score(point, own, D: tl.constexpr, FULL: tl.constexpr):
    """E: the point's log density, and its differences from the mean. `own` is the component's
    constant, its mean, and the rows of its triangular whitening matrix.
    """
    gaps, distance = (), 0.0
    for i in tl.static_range(D):
        gaps += (point[i] - own[1][i],)
        whitened = own[2][i][0] * gaps[leftmost(i, FULL)]
        for j in tl.static_range(1, len(own[2][i])):
            whitened += own[2][i][j] * gaps[j]
        distance += whitened * whitened
    return own[0] - distance, gaps


@triton.jit
def added(sums, share, gaps, D: tl.constexpr, FULL: tl.constexpr):
    """M: `sums` with one more point added. They are the count, the first moments, and the rows of
    the second moments' triangle.
    """
    firsts, seconds = (), ()
    for i in tl.static_range(D):
        weighted, row = share * gaps[i], ()
        for j in tl.static_range(len(sums[2][i])):
            row += (sums[2][i][j] + weighted * gaps[leftmost(i, FULL) + j],)
        firsts += (sums[1][i] + weighted,)
        seconds += (row,)
    return sums[0] + share, firsts, seconds


@triton.jit
def softmax(scores, SLOTS: tl.constexpr, LANES: tl.constexpr):
    """Softmax over each point's lanes. Returns the shares, the top score, and Σexp(score − top)."""
    table = scores.reshape(SLOTS, LANES)
    top = tl.max(table, axis=1, keep_dims=True)
    powers = tl.exp(table - top)
    total = tl.sum(powers, axis=1, keep_dims=True)
    return (powers / total).reshape(SLOTS * LANES), top, total


@triton.jit
def flush(cell, tile, K: tl.constexpr, SLOTS: tl.constexpr, LANES: tl.constexpr):
    """Add one cell of every component's sums to global memory, totalled over the program."""
    c, total = tl.arange(0, LANES), tl.sum(tile.reshape(SLOTS, LANES), axis=0)
    tl.atomic_add(cell + c, total.to(tl.float64), c < K, "relaxed")


@triton.jit(do_not_specialize=["step", "rows", "n"])
def fused_kernel(
    points,
    model,
    sums,
    log_likelihoods,
    step,
    rows,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    FULL: tl.constexpr,
    SLOTS: tl.constexpr,
    LANES: tl.constexpr,
    BATCH: tl.constexpr,
):
    # A program works on SLOTS points at once. Tiles are 1-D, which keeps the LANES threads of a
    # point in one warp. Given two axes, Triton spreads them over warps, and the softmax would go
    # through shared memory.
    zeros = tl.zeros([SLOTS * LANES], tl.float32)
    slot, c = tl.arange(0, SLOTS * LANES) // LANES, tl.arange(0, SLOTS * LANES) % LANES
    column = model + tl.minimum(c, K - 1)
    means, whitening, seconds = (), (), ()
    for i in tl.static_range(D):
        row = ()
        for j in tl.static_range(leftmost(i, FULL), i + 1):
            row += (tl.load(column + (1 + D + (i * D + j if FULL else i)) * K),)
        means += (tl.load(column + (1 + i) * K),)
        whitening += (row,)
        seconds += ((zeros,) * len(row),)
    own = (tl.where(c < K, tl.load(column), float("-inf")), means, whitening)
    moments, log_likelihood = (zeros, (zeros,) * D, seconds), tl.zeros([SLOTS, 1], tl.float64)

    first, stride = tl.program_id(0) * SLOTS, tl.num_programs(0) * SLOTS
    next_point = load_point(points, first + slot, n, D)
    while first < n:
        # A log-likelihood is top + log(total). Multiplying the totals saves logarithms.
        tops, totals = 0.0, 1.0
        for _ in tl.static_range(BATCH):
            inside = (first + slot < n, first + tl.arange(0, SLOTS)[:, None] < n)
            first += stride
            # Load the next point before using this one. With so many registers in use, too few
            # other warps are resident to hide the wait for memory.
            point, next_point = next_point, load_point(points, first + slot, n, D)
            scores, gaps = score(point, own, D, FULL)
            share, top, total = softmax(scores, SLOTS, LANES)
            moments = added(moments, tl.where(inside[0], share, 0.0), gaps, D, FULL)
            tops += tl.where(inside[1], top, 0.0)
            totals *= tl.where(inside[1], total, 1.0)
        log_likelihood += (tops + tl.log(totals)).to(tl.float64)

    tl.atomic_add(log_likelihoods + step, tl.sum(log_likelihood) / rows, sem="relaxed")
    flush(sums, moments[0], K, SLOTS, LANES)
    for i in tl.static_range(D):
        flush(sums + (1 + i) * K, moments[1][i], K, SLOTS, LANES)
        for j in tl.static_range(len(moments[2][i])):
            cell = sums + (1 + D + (i * D + j if FULL else i)) * K
            flush(cell, moments[2][i][j], K, SLOTS, LANES)
