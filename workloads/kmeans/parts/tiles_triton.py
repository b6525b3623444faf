"""What the tuned Triton regimes share: exact distances, storing labels, and adding to the sums."""

import triton
import triton.language as tl

WIDEST_TILE = 128  # Columns that one warp reads with one instruction.


def tile_columns(d: int) -> int:
    return min(WIDEST_TILE, triton.next_power_of_2(d))


def tile_rows(elements: int, columns: int) -> int:
    """The rows of a tile. Triton's interpreter takes its time for each operation, not for each
    element, so it gets taller tiles.
    """
    rows = elements // columns
    return max(rows, 128) if triton.knobs.runtime.interpret else rows


@triton.constexpr_function
def pitch(d):
    """The length of a row of `sums`: d sums and a count, padded to one 32-byte sector of the cache
    or to whole pairs of sectors.
    """
    return 4 if d < 4 else (d + 8) // 8 * 8


@triton.jit
def squared_distances(
    points, rows, centres, chosen, wanted, D: tl.constexpr, COLUMNS: tl.constexpr
):
    """The squared distance from each row to its `chosen` centre, as Σ(x − c)². Where `wanted` is
    false, the centre is not read and the result means nothing.
    """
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
    """Store the labels. `mark` is 0 unless the run stops on convergence: see lloyd.py."""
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
    """Add each point to the float64 sums of its centre, `best`, with atomics.

    The cache does the atomic additions to one sector together, so neighbouring threads take
    neighbouring columns. Columns past the last load as 1, so column D adds to the count for free if
    the tile has room. Neighbouring rows often share a centre, so they use different copies.
    """
    totals = sums + (((rows % COPIES).to(tl.int32) * K + best) * pitch(D))[:, None]
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)[None, :]
        mask = inside[:, None] & (columns < D)
        tile = tl.load(points + rows[:, None] * D + columns, mask=mask, other=1.0)
        # Write to the end of the count's sector. That padding is never read, and tiles of four
        # columns then need no mask on them.
        mask = inside[:, None] & (columns < (D + 4) // 4 * 4)
        # Declare only 8-byte alignment. With more, Triton gives one thread two adjacent columns,
        # and a sector then takes two instructions.
        targets = tl.multiple_of(totals + columns, [8, 8])
        tl.atomic_add(targets, tile.to(tl.float64), mask, "relaxed")
    if D % COLUMNS == 0:
        tl.atomic_add(totals + D, 1.0, inside[:, None], "relaxed")
