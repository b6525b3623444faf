"""One launch for all the cells: one-warp programs sweep strips, and hand their edges on."""

# Triton grows tuples as it compiles, which mypy cannot follow.
# mypy: disable-error-code="assignment, var-annotated"

from collections.abc import Mapping

import numpy as np
import triton
import triton.language as tl

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .interpreter_triton import require_few_steps
from .strips import buffers, layout_of, send_queue
from .tracing import trace
from .workload import Params

# More columns to a lane spread a step's overhead and make fewer strips, but lengthen its chain.
# The weights of `unroll` steps are loaded together, into a register each.
TUNABLE = {"per_lane": (8, 4, 16), "unroll": (4, 2)}
SIDE = tl.constexpr(32)  # Of the table of weights. Its last letter is for what is beyond the ends.


@triton.jit(do_not_specialize=["slots", "letters", "gap"])
def prepare(matrix, weights, edges, slots, letters, gap):
    i = tl.arange(0, SIDE * SIDE)
    slot = tl.program_id(0) * SIDE * SIDE + i
    tl.store(edges + slot, 0, mask=slot < slots)
    if tl.program_id(0) == 0:
        known = (i // SIDE < letters) & (i % SIDE < letters)
        score = tl.load(matrix + i // SIDE * letters + i % SIDE, mask=known, other=-2 * gap)
        tl.store(weights + i, tl.maximum(score + 2 * gap, -1))


@triton.jit
def letters_at(sequence, place, length):
    return tl.load(sequence + place, mask=place < length, other=SIDE - 1).to(tl.int32)


@triton.jit
def edge_at(edges, row, rows, strip):
    return tl.load(edges + row, mask=row < rows, other=strip.to(tl.int64) << 32, volatile=True)


@triton.jit
def advance(above, northwest, west, weights):
    # One row of the lanes' cells, and their moves in words of four.
    cells, moves, word = (), (), 0
    for c in tl.static_range(len(above)):
        diagonal = northwest + weights[c]
        best = tl.maximum(tl.maximum(diagonal, above[c]), west)
        word += tl.where(best == diagonal, 0, tl.where(best == west, 1, 2)) << c % 4 * 8
        if c % 4 == 3:
            moves += (word,)
            word = 0
        cells += (best,)
        northwest, west = above[c], best
    return cells, moves


@triton.jit(do_not_specialize=["count", "gap"])
def sweep(
    residues,
    pairs,
    weights,
    queue,
    edges,
    scores,
    moves,
    count,
    gap,
    COLUMNS: tl.constexpr,
    UNROLL: tl.constexpr,
    TRACEBACK: tl.constexpr,
):
    # A program is one warp, and owns a strip. Every tensor has an element a lane, so a tuple of
    # them is a lane's registers, and `gather` is a shuffle. A lane runs a row behind its west
    # neighbour. With no shared memory for a profile, each weight is a load from the L1 cache.
    lane, pair = tl.arange(0, 32), tl.atomic_add(queue, 1, sem="relaxed")
    strip = tl.zeros_like(pair)
    if pair >= count:
        entry = queue + 2 * (pair - count + 1)
        pair, strip = tl.load(entry), tl.load(entry + 1)
    p = pairs + 5 * pair
    first, rows, second, cols = tl.load(p), tl.load(p + 1), tl.load(p + 2), tl.load(p + 3)
    col, last = (32 * strip + lane) * COLUMNS, (cols - 1) // (32 * COLUMNS)
    moves += (tl.load(p + 4) + col) // 4
    edges += first
    rows_in, rows_out = tl.where(strip > 0, rows, 0), tl.where(strip < last, rows, 0)
    rows_traced, pitch = tl.where(col < cols, rows, 0), 4 * tl.cdiv(cols, 16)
    others, cells, northwest = (), (), tl.zeros_like(lane)
    for c in tl.static_range(COLUMNS):
        others += (letters_at(residues + second, col + c, cols),)
        cells += (northwest,)
    earlier, letters = northwest + (SIDE - 1), letters_at(residues + first, lane, rows)
    edge, top = edge_at(edges, lane, rows_in, strip), 0
    while top < rows + 32:
        while tl.min((edge >> 32).to(tl.int32)) != strip:
            edge = edge_at(edges, top + lane, rows_in, strip)
        # The belt moves towards lane 0, which takes the west edge off it and puts the east edge on.
        belt, later = edge.to(tl.int32), letters_at(residues + first, top + 32 + lane, rows)
        edge = edge_at(edges, top + 32 + lane, rows_in, strip)
        for start in range(0, 32, UNROLL):
            loaded = ()
            for k in tl.static_range(UNROLL):
                window = tl.where(lane <= start + k, letters, earlier)
                against = SIDE * tl.gather(window, (start + k - lane) & 31, 0)
                loaded += ([tl.load(weights + (against + other)) for other in others],)
            for k in tl.static_range(UNROLL):
                passed = tl.gather(cells[COLUMNS - 1], (lane - 1) & 31, 0)
                west = tl.where(lane == 0, belt, passed)
                belt = tl.gather(tl.where(lane == 0, passed, belt), (lane + 1) & 31, 0)
                cells, made = advance(cells, northwest, west, loaded[k])
                northwest = west
                if TRACEBACK:
                    row = top + start + k - lane
                    inside = (row >= 0) & (row < rows_traced)
                    for w in tl.static_range(COLUMNS // 4):
                        tl.store(moves + row * pitch + w, made[w], mask=inside)
        row, tagged = top - 32 + lane, ((strip.to(tl.int64) + 1) << 32) + belt
        tl.atomic_xchg(edges + row, tagged, mask=(row >= 0) & (row < rows_out), sem="relaxed")
        earlier, letters, top = letters, later, top + 32
    if strip >= last:
        tl.store(scores + pair, tl.max(cells[COLUMNS - 1]) - gap * (rows + cols))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    layout, (_, rows, _, cols, _) = layout_of(job), job.host_inputs["pairs"].T
    require_few_steps(int((rows + 32.0) @ (1 + cols // (32 * layout.columns))))
    weights = Buffer((SIDE.value**2,), "int8" if layout.pack == 4 else "int32")
    return {**buffers(job), "weights": weights}


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, layout, gap = job.arrays, layout_of(job), job.params.gap
    constants, slots = (layout.columns, layout.unroll, layout.traceback), len(a.edges)
    with job.stage("fill"):
        queue, strips = send_queue(job, layout)
        prepare[(blocks(slots, len(a.weights)),)](
            a.matrix, a.weights, a.edges, slots, layout.letters, gap
        )
        arrays = a.residues, a.pairs, a.weights, queue, a.edges, a.scores, a.moves
        sweep[(strips,)](*arrays, len(a.pairs), gap, *constants, num_warps=1)
    return trace(job, "int32")
