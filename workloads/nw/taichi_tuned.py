"""One call for all the cells: warps sweep strips in registers, and hand their edges on."""

from collections.abc import Mapping

import numpy as np
import taichi as ti

from crosskernel.kit import Buffer, Job, TaichiLauncher, Unavailable

from .strips import buffers, layout_of, send_queue
from .tracing import trace
from .workload import DIAGONAL, NORTH, PITCH, WEST, Params

GPU_ONLY = True
# More columns to a lane spread a step's overhead and make fewer strips, but lengthen its chain.
# The weights of `unroll` steps are loaded together, and each step is compiled separately.
TUNABLE = {"per_lane": (8, 4, 16), "unroll": (8, 4, 16)}
ALL = 0xFFFFFFFF
MOST_PAIRS = 1 << 25  # With their further strips, at 32 threads each, they fit in 31 bits.

Bytes = ti.types.ndarray(ti.u8, 1)
Words = ti.types.ndarray(ti.i32, 1)
Table = ti.types.ndarray(ti.i32, 2)
Edges = ti.types.ndarray(ti.i64, 1)


@ti.func
def from_lane(value, lane):
    return ti.simt.warp.shfl_sync_i32(ti.u32(ALL), value, lane)


@ti.func
def letter_at(residues: ti.template(), start, place, length, padding):
    letter = padding
    if place < length:
        letter = ti.i32(residues[start + place])
    return letter


@ti.func
def west_edge(edges: ti.template(), first, row, rows, strip):
    # Taichi has no volatile load, and a warp waits for each atomic, so nothing is read ahead.
    edge, waiting = ti.i64(strip) << 32, strip
    while waiting:
        if row < rows:
            edge = ti.atomic_max(edges[first + row], 0)
        waiting = ti.simt.warp.any_nonzero(ti.u32(ALL), ti.i32(edge >> 32) - strip)
    return ti.i32(edge)


@ti.func
def build_profile(
    profile: ti.template(), matrix: ti.template(), others, gap, lane, layout: ti.template()
):
    # Every letter's weights against a lane's columns, in the lane's own bank. The letter after the
    # last stands for what is beyond the ends.
    letters, pack = ti.static(layout.letters, layout.pack)
    for letter in range(letters + 1):
        words = ti.Vector.zero(ti.i32, layout.columns // pack)
        for c in ti.static(range(layout.columns)):
            score = matrix[0, ti.min(letter * letters + others[c], letters**2 - 1)]
            weight = ti.select(ti.max(letter, others[c]) < letters, ti.max(score + 2 * gap, -1), 0)
            words[c // pack] |= (weight & 255) << c % 4 * 8 if ti.static(pack == 4) else weight
        for w in ti.static(range(words.n)):
            profile[letter, w, lane] = words[w]


@ti.func
def advance(cells: ti.template(), northwest, west, words, pack: ti.template()):
    # One row of a lane's cells. Returns their moves, in words of four.
    moves, corner, left = ti.Vector.zero(ti.i32, cells.n // 4), northwest, west
    for c in ti.static(range(cells.n)):
        word = words[c // pack]
        diagonal = corner + (word << 24 - c % 4 * 8 >> 24 if ti.static(pack == 4) else word)
        corner = cells[c]
        cells[c] = ti.max(ti.max(diagonal, corner), left)
        move = ti.select(cells[c] == diagonal, DIAGONAL, ti.select(cells[c] == left, WEST, NORTH))
        moves[c // 4] += move << c % 4 * 8
        left = cells[c]
    return moves


@TaichiLauncher
@ti.kernel
def sweep(
    residues: Bytes,
    pairs: Table,
    matrix: Table,
    queue: Table,
    edges: Edges,
    scores: Words,
    moves: Words,
    gap: ti.i32,
    layout: ti.template(),
):
    for slot in edges:
        edges[slot] = 0
    # A block is one warp, and owns a strip. A lane keeps its columns' cells in registers, and runs
    # a row behind its west neighbour, whose last cell comes by a shuffle.
    ti.loop_config(block_dim=32)
    for thread in range(32 * (pairs.shape[0] + queue.shape[0] - 1)):
        columns, padding, unroll = ti.static(layout.columns, layout.letters, layout.unroll)
        words = ti.static(layout.columns // layout.pack)
        profile = ti.simt.block.SharedArray((padding + 1, words, 32), ti.i32)
        lane, pair, strip = thread & 31, 0, 0
        if lane == 0:
            pair = ti.atomic_add(queue[0, 0], 1)
        pair = from_lane(pair, 0)
        if pair >= pairs.shape[0]:
            entry = pair - pairs.shape[0] + 1
            pair, strip = queue[entry, 0], queue[entry, 1]
        first, rows, second, cols, start = [pairs[pair, k] for k in ti.static(range(5))]
        col, last = (32 * strip + lane) * columns, 32 * (strip + 1) * columns >= cols
        others = ti.Vector(
            [letter_at(residues, second, col + c, cols, padding) for c in ti.static(range(columns))]
        )
        build_profile(profile, matrix, others, gap, lane, layout)
        earlier, letters = padding, letter_at(residues, first, lane, rows, padding)
        cells, northwest, top = ti.Vector.zero(ti.i32, columns), 0, 0
        while top < rows + 32:
            later = letter_at(residues, first, top + 32 + lane, rows, padding)
            # The belt moves towards lane 0, which takes the west edge off and puts the east one on.
            belt = west_edge(edges, first, top + lane, rows, strip)
            for batch in range(32 // unroll):
                behind, loaded = batch * unroll - lane, ti.Matrix.zero(ti.i32, unroll, words)
                for k in ti.static(range(unroll)):
                    letter = from_lane(ti.select(behind + k >= 0, letters, earlier), behind + k)
                    for w in ti.static(range(words)):
                        loaded[k, w] = profile[letter, w, lane]
                for k in ti.static(range(unroll)):
                    passed = from_lane(cells[columns - 1], lane - 1)
                    west = ti.select(lane == 0, belt, passed)
                    belt = from_lane(ti.select(lane == 0, passed, belt), lane + 1)
                    made = advance(cells, northwest, west, loaded[k, :], layout.pack)
                    northwest, row = west, top + behind + k
                    if ti.static(layout.traceback):
                        at = (start + row * ((cols + PITCH - 1) & -PITCH) + col) >> 2
                        if ti.u32(row) < ti.u32(ti.select(col < cols, rows, 0)):
                            for w in ti.static(range(made.n)):
                                moves[at + w] = made[w]
            if not last and 0 <= top - 32 + lane < rows:
                # Taichi splits a plain 64-bit store in two, so the tag could arrive alone.
                ti.atomic_max(edges[first + top - 32 + lane], (ti.i64(strip + 1) << 32) + belt)
            earlier, letters, top = letters, later, top + 32
        if last and lane == 31:
            scores[pair] = cells[columns - 1] - gap * (rows + cols)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    if (pairs := job.shapes["pairs"][0]) > MOST_PAIRS:
        raise Unavailable(f"there are {pairs:,} pairs, and its loop can count {MOST_PAIRS:,}")
    return buffers(job)


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, layout = job.arrays, layout_of(job)
    with job.stage("fill"):
        queue, _ = send_queue(job, layout)
        sweep(
            a.residues, a.pairs, a.matrix, queue, a.edges, a.scores, a.moves, job.params.gap, layout
        )
    return trace(job, "int32")
