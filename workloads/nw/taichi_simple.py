"""A launch for each anti-diagonal, with a parallel loop over its cells."""

from collections.abc import Mapping

import numpy as np
import taichi as ti

from crosskernel.kit import Buffer, Job

from .diagonals import buffers, spans
from .tracing import trace
from .workload import DIAGONAL, NORTH, PITCH, WEST, Params

Bytes = ti.types.ndarray(ti.u8, 1)
Table = ti.types.ndarray(ti.i32, 2)
Scores = ti.types.ndarray(ti.i32, 1)


@ti.kernel
def fill(
    residues: Bytes,
    pairs: Table,
    matrix: Table,
    diagonals: Table,
    scores: Scores,
    moves: Bytes,
    gap: ti.i32,
    number: ti.i32,
    span: ti.i32,
    traceback: ti.template(),
):
    # An iteration of the loop per cell of one anti-diagonal. Its three neighbours are on the two
    # anti-diagonals before, which earlier launches finished.
    for pair, along in ti.ndrange(pairs.shape[0], span):
        first, rows, second, cols, start = [pairs[pair, k] for k in ti.static(range(5))]
        row = ti.max(number - cols, 0) + along
        col, at, best = number - row, first + pair + row, -gap * number
        if row <= rows and col >= 0:
            if row > 0 and col > 0:
                score = matrix[
                    ti.i32(residues[first + row - 1]), ti.i32(residues[second + col - 1])
                ]
                diagonal = diagonals[(number - 2) % 3, at - 1] + score
                west = diagonals[(number - 1) % 3, at] - gap
                north = diagonals[(number - 1) % 3, at - 1] - gap
                best = ti.max(diagonal, west, north)
                if ti.static(traceback):
                    move = DIAGONAL if best == diagonal else WEST if best == west else NORTH
                    moves[start + (row - 1) * ((cols + PITCH - 1) & -PITCH) + col - 1] = ti.u8(move)
            diagonals[number % 3, at] = best
            if row == rows and col == cols:
                scores[pair] = best


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers(job)


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, params = job.arrays, job.params
    arrays = a.residues, a.pairs, a.matrix, a.diagonals, a.scores, a.moves
    with job.stage("fill"):
        for number, span in enumerate(spans(job)):
            fill(*arrays, params.gap, number, span, params.traceback)
    return trace(job)
