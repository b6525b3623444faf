# mypy: ignore-errors
"""Skimming for many queries, as a float32 matrix product.

‖q − r‖² = −2 (q·r − ‖r‖²/2 − ‖q‖²/2), so a query's nearest reference is the one with the greatest
score, q·r − ‖r‖²/2. A row's −‖r‖²/2 is called its offset.

`table` is a transposed copy of the data, so that loads are coalesced. It has a column for each
query and then for each reference, both padded to whole tiles. A column holds the coordinates about
an origin, and then the offset.
"""

import taichi as ti
from taichi.lang.simt import block

from crosskernel.kit import TaichiLauncher

from ..groups import RUN, TILE
from .layout_taichi import FAR, Array, shared_index, shuffle_xor

THREADS = TILE  # With more, Taichi's launch bounds allow too few registers for the scores.
ROWS = 64  # References in a tile. A team of 8 threads shares 8 queries, and each takes 8 of these.
Four = ti.types.vector(4, ti.f32)  # Read from shared memory by one instruction.


@ti.func
def padded_queries(queries: ti.template()):
    return (queries.shape[0] + TILE - 1) & -TILE


@ti.func
def transpose(
    rows: ti.template(), i, queries: ti.template(), table: ti.template(), at, layout: ti.template()
):
    """Copies row `i` to column `at` of the table. The origin is the median of three queries, so
    that one outlier cannot move it. A padding row gets an offset that never has the best score."""
    m, squared_norm = queries.shape[0], 0.0
    for j in range(layout.columns):
        value = 0.0
        if j < layout.d and i < rows.shape[0]:
            a, b, c = queries[0, j], queries[m >> 1, j], queries[m - 1, j]
            value = rows[i, j] - max(min(a, b), min(max(a, b), c))
        table[j, at] = value
        squared_norm += value * value
    table[layout.columns, at] = -0.5 * squared_norm if i < rows.shape[0] else -FAR * FAR


@TaichiLauncher
@ti.kernel
def prepare(references: Array, queries: Array, table: Array, rows: ti.i32, layout: ti.template()):
    for i in range(padded_queries(queries)):
        transpose(queries, i, queries, table, i, layout)
    for i in range(rows):
        transpose(references, i, queries, table, padded_queries(queries) + i, layout)


@ti.func
def multiply(
    scores: ti.template(), query_tile: ti.template(), tile: ti.template(), t, slab: ti.template()
):
    """Adds one slab's products to a thread's 8×8 scores. For each column, four 16-byte reads of
    shared memory, with no bank conflict, feed 64 multiply-adds."""
    for j in range(slab):
        query_at, reference_at = (
            shared_index(j * (TILE // 4) + (t >> 3) * 2),
            shared_index(j * (ROWS // 4) + (t & 7)),
        )
        x = ti.Vector([query_tile[query_at + q // 4][q % 4] for q in ti.static(range(8))])
        for r in ti.static(range(8)):
            scores[r] += x * tile[reference_at + r // 4 * 8][r % 4]


@ti.func
def skim(
    queries: ti.template(),
    table: ti.template(),
    minima: ti.template(),
    top: ti.template(),
    count: ti.template(),
    groups: ti.template(),
    shift: ti.template(),
    layout: ti.template(),
):
    """A block owns a tile of queries and RUN consecutive groups, and keeps each query's best score
    in each group. Tiles of references pass through shared memory, and each thread holds 8×8 scores
    in registers. If the queries are only one slab wide, they are loaded only once."""
    slab, last = ti.static(layout.slab, layout.columns)
    ti.loop_config(block_dim=THREADS)
    for thread in range((count + TILE - 1) // TILE * (groups // RUN) * THREADS):
        query_tile = block.SharedArray((slab * TILE // 4,), Four)
        tile = block.SharedArray((slab * ROWS // 4,), Four)
        b, t, tiles = thread // THREADS, thread & (THREADS - 1), (count + TILE - 1) // TILE
        first, run = b % tiles * TILE, b // tiles * RUN
        best = ti.Vector([-FAR * FAR] * 8)
        for step in range((RUN << shift) // ROWS):
            at = padded_queries(queries) + (run << shift) + step * ROWS
            scores = [
                ti.Vector([table[last, at + 4 * (t & 7) + r // 4 * 32 + r % 4]] * 8)
                for r in ti.static(range(8))
            ]
            for part in range(layout.slabs):
                j = part * slab + (t >> 6)
                # Load the next tile into registers before the barrier, while others still multiply.
                prefetched = [table[j + 2 * i, at + (t & 63)] for i in ti.static(range(slab // 2))]
                block.sync()
                if layout.slabs > 1 or step == 0:
                    for i in range(slab):
                        value = table[part * slab + i, top + first + t]
                        query_tile[shared_index(i * (TILE // 4) + (t >> 2))][t & 3] = value
                for i in ti.static(range(slab // 2)):
                    tile[i * (THREADS // 4) + (t >> 2)][t & 3] = prefetched[i]
                block.sync()
                multiply(scores, query_tile, tile, t, slab)
            for r in ti.static(range(8)):
                best = ti.max(best, scores[r])
            if (step + 1) * ROWS & ((1 << shift) - 1) == 0:
                # A group ends here. A team's 8 threads saw different references, so they combine
                # their best scores, and each writes the minimum of one of the team's queries.
                own = 0.0
                for q in ti.static(range(8)):
                    for bit in ti.static(range(3)):
                        best[q] = max(best[q], shuffle_xor(best[q], 1 << bit))
                    own = ti.select(t & 7 == q, best[q], own)
                least = max(-2 * (own + table[last, top + first + t]), 0)
                minima[first + t, run + (step * ROWS >> shift)] = least
                best = ti.Vector([-FAR * FAR] * 8)
