"""What the tuned Triton kernels share: distances, labels, sums and a quick launch."""

import triton
import triton.language as tl

WIDEST_TILE = 128  # Columns that one warp reads with one instruction.


def tile_columns(d: int) -> int:
    return min(WIDEST_TILE, triton.next_power_of_2(d))


def tile_rows(elements: int, columns: int) -> int:
    """The interpreter pays by the operation, not the element, so it gets taller tiles."""
    rows = elements // columns
    return max(rows, 128) if triton.knobs.runtime.interpret else rows


@triton.constexpr_function
def pitch(d):
    """A row of `sums` holds d sums and a count, in one 32-byte sector or in whole pairs."""
    return 4 if d < 4 else (d + 8) // 8 * 8


@triton.jit
def squared_distances(
    points, rows, centres, chosen, wanted, D: tl.constexpr, COLUMNS: tl.constexpr
):
    """From each row to its chosen centre, by direct differences. Only wanted centres are read."""
    squares = tl.zeros([max(rows.shape[0], chosen.shape[0]), COLUMNS], tl.float32)
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)[None, :]
        mask = wanted[:, None] & (columns < D)
        point = tl.load(points + rows[:, None] * D + columns, mask=columns < D, other=0.0)
        difference = point - tl.load(centres + chosen[:, None] * D + columns, mask=mask, other=0.0)
        squares += difference * difference
    return tl.sum(squares, axis=1)


@triton.jit
def relabel(labels, rows, inside, best, changed, mark):
    if mark != 0:
        moved = inside & (tl.load(labels + rows, mask=inside, other=0) != best)
        tl.store(changed, mark, mask=tl.sum(moved) > 0)
        tl.debug_barrier()  # Every old label is read before any is replaced.
    tl.store(labels + rows, best, mask=inside)


@triton.jit
def add_points(
    points,
    rows,
    inside,
    best,
    sums,
    D: tl.constexpr,
    K: tl.constexpr,
    COPIES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # Sums are float64, so they stay right however many points share a centre.
    # The cache does one atomic addition for a whole sector, so neighbouring threads take
    # neighbouring columns, and the count rides along if the tile has room. Neighbouring rows
    # often share a centre, so they go to different copies of the sums.
    totals = sums + (((rows % COPIES).to(tl.int32) * K + best) * pitch(D))[:, None]
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)[None, :]
        mask = inside[:, None] & (columns < D)
        tile = tl.load(points + rows[:, None] * D + columns, mask=mask, other=1.0)
        # Filling the count's sector, whose padding is never read, saves masking narrow tiles.
        mask = inside[:, None] & (columns < (D + 4) // 4 * 4)
        # Promising no more than 8-byte alignment stops Triton giving a thread two neighbours.
        targets = tl.multiple_of(totals + columns, [8, 8])
        tl.atomic_add(targets, tile.to(tl.float64), mask, "relaxed")
    if D % COLUMNS == 0:
        tl.atomic_add(totals + D, 1.0, inside[:, None], "relaxed")
