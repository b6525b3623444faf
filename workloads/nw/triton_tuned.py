"""One launch for all the cells: one-warp programs sweep strips, and hand their edges on."""

# Triton grows tuples as it compiles, which mypy cannot follow.
# mypy: disable-error-code="assignment, var-annotated"

from collections.abc import Mapping

import numpy as np
import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .parts.interpreter_triton import require_few_steps
from .strips import buffers, layout_of, send_queue
from .tracing import trace
from .workload import Params

# More columns to a lane spread a step's overhead and make fewer strips, but lengthen its chain.
# The weights of `unroll` steps are loaded together.
TUNABLE = {"per_lane": (8, 4, 16), "unroll": (16, 4, 8)}
RESIDENT = 32  # Programs on a multiprocessor, which is as many as it takes.
SIDE = tl.constexpr(32)  # Of the table of weights. Its last letter is for what is beyond the ends.
INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)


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
def build_profile(profile, weights, others, letters, WORDS: tl.constexpr, BITS: tl.constexpr):
    # Every letter's weights against a lane's columns, packed, so that a step needs one look-up.
    letter = 0
    while letter <= letters:
        row = tl.where(letter < letters, letter, SIDE - 1)
        for w in tl.static_range(WORDS):
            word = tl.zeros_like(others[0]).to(tl.int64)
            for c in tl.static_range(min(64 // BITS, len(others))):
                weight = tl.load(weights + (SIDE * row + others[64 // BITS * w + c]))
                word |= (weight.to(tl.int64) & (1 << BITS) - 1) << BITS * c
            tl.store(profile + 32 * (WORDS * row + w), word)
        letter += 1
    tl.debug_barrier()


@triton.jit
def plus_weight(cell, words, c: tl.constexpr, WEIGHT: tl.constexpr):
    BITS: tl.constexpr = WEIGHT.primitive_bitwidth
    half = (words[c * BITS // 64] >> (c * BITS & 32)).to(tl.int32)
    if BITS == 32 or INTERPRETED:  # The interpreter runs no assembly.
        total = cell + (half >> c * BITS % 32).to(WEIGHT)
    else:  # A dot product with a unit vector picks a packed weight and adds it.
        unit = tl.full([32], 1 << c % 4 * 8, tl.int32)
        total = tl.inline_asm_elementwise(
            "dp4a.s32.s32 $0, $1, $2, $3;", "=r,r,r,r", [half, unit, cell], tl.int32, True, 1
        )
    return total


@triton.jit
def advance(above, northwest, west, words, WEIGHT: tl.constexpr):
    # One row of the lanes' cells, and their moves in words of four.
    cells, moves, word = (), (), 0
    for c in tl.static_range(len(above)):
        diagonal = plus_weight(northwest, words, c, WEIGHT)
        best = tl.maximum(tl.maximum(diagonal, above[c]), west)
        word += tl.where(best == diagonal, 0, tl.where(best == west, 1, 2)) << c % 4 * 8
        if c % 4 == 3:
            moves += (word,)
            word = 0
        cells += (best,)
        northwest, west = above[c], best
    return cells, moves


@triton.jit
def sweep_strip(
    residues,
    p,
    weights,
    profile,
    edges,
    score,
    moves,
    strip,
    alphabet,
    gap,
    COLUMNS: tl.constexpr,
    UNROLL: tl.constexpr,
    TRACEBACK: tl.constexpr,
):
    # A program is one warp. Every tensor has an element a lane, so a tuple of them is a lane's
    # registers, and `gather` is a shuffle. A lane runs a row behind its west neighbour.
    WEIGHT: tl.constexpr = weights.dtype.element_ty
    WORDS: tl.constexpr = (COLUMNS * WEIGHT.primitive_bitwidth + 63) // 64
    lane = tl.arange(0, 32)
    profile += tl.program_id(0) * SIDE * WORDS * 32 + lane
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
    build_profile(profile, weights, others, alphabet, WORDS, WEIGHT.primitive_bitwidth)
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
                own = profile + 32 * WORDS * tl.gather(window, (start + k - lane) & 31, 0)
                words = ()
                for w in tl.static_range(WORDS):
                    words += (tl.load(own + 32 * w),)
                loaded += (words,)
            for k in tl.static_range(UNROLL):
                passed = tl.gather(cells[COLUMNS - 1], (lane - 1) & 31, 0)
                west = tl.where(lane == 0, belt, passed)
                belt = tl.gather(tl.where(lane == 0, passed, belt), (lane + 1) & 31, 0)
                cells, made = advance(cells, northwest, west, loaded[k], WEIGHT)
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
        tl.store(score, tl.max(cells[COLUMNS - 1]) - gap * (rows + cols))


@triton.jit(do_not_specialize=["count", "strips", "letters", "gap"])
def sweep(
    residues,
    pairs,
    weights,
    profiles,
    queue,
    edges,
    scores,
    moves,
    count,
    strips,
    letters,
    gap,
    COLUMNS: tl.constexpr,
    UNROLL: tl.constexpr,
    TRACEBACK: tl.constexpr,
):
    # Triton has no shared memory, so profiles are in global memory. A program takes strip after
    # strip and reuses its own, which keeps them few and in the L1 cache.
    ticket = tl.atomic_add(queue, 1, sem="relaxed")
    while ticket < strips:
        pair, strip = ticket, tl.zeros_like(ticket)
        if ticket >= count:
            entry = queue + 2 * (ticket - count + 1)
            pair, strip = tl.load(entry), tl.load(entry + 1)
        sweep_strip(
            residues,
            pairs + 5 * pair,
            weights,
            profiles,
            edges,
            scores + pair,
            moves,
            strip,
            letters,
            gap,
            COLUMNS,
            UNROLL,
            TRACEBACK,
        )
        ticket = tl.atomic_add(queue, 1, sem="relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    layout, (_, rows, _, cols, _) = layout_of(job), job.host_inputs["pairs"].T
    strips = 1 + cols // (32 * layout.columns)
    require_few_steps(int((rows + 32.0) @ strips))
    weights = Buffer((SIDE.value**2,), "int8" if layout.pack == 4 else "int32")
    programs = min(int(strips.sum()), job.hardware.processors * RESIDENT)
    words = blocks(layout.columns, 2 * layout.pack)
    profiles = Buffer((programs, SIDE.value, words, 32), "int64")
    return {**buffers(job), "weights": weights, "profiles": profiles}


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, layout, gap = job.arrays, layout_of(job), job.params.gap
    constants, slots = (layout.columns, layout.unroll, layout.traceback), len(a.edges)
    with job.stage("fill"):
        queue, strips = send_queue(job, layout)
        prepare[(blocks(slots, len(a.weights)),)](
            a.matrix, a.weights, a.edges, slots, layout.letters, gap
        )
        arrays = a.residues, a.pairs, a.weights, a.profiles, queue, a.edges, a.scores, a.moves
        sweep[(min(strips, len(a.profiles)),)](
            *arrays, len(a.pairs), strips, layout.letters, gap, *constants, num_warps=1
        )
    return trace(job, "int32")
