"""One pair at a time, a row of its table at a time, with a running maximum for the west."""

from collections.abc import Mapping

import numpy as np

from crosskernel.core.job import Job
from crosskernel.core.problem import Buffer

from .tracing import moves_buffer, trace
from .workload import DIAGONAL, NORTH, WEST, Params, pitch_of


def fill(
    first: np.ndarray, second: np.ndarray, matrix: np.ndarray, gap: int, moves: np.ndarray | None
) -> int:
    penalties = gap * np.arange(len(second) + 1, dtype=np.int32)
    row, against = -penalties, matrix[:, second]
    for i, letter in enumerate(first):
        diagonal = row[:-1] + against[letter]
        row = row - gap
        row[1:] = np.maximum(row[1:], diagonal)
        row = np.maximum.accumulate(row + penalties) - penalties
        if moves is not None:
            sideways = np.where(row[1:] == row[:-1] - gap, WEST, NORTH)
            moves[i, : len(second)] = np.where(row[1:] == diagonal, DIAGONAL, sideways)
    return int(row[-1])


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"moves": moves_buffer(job)}


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a = job.arrays
    with job.stage("fill"):
        for pair, (first, rows, second, cols, start) in enumerate(a.pairs.tolist()):
            moves, pitch = None, pitch_of(cols)
            if job.params.traceback:
                moves = a.moves[start : start + rows * pitch].reshape(rows, pitch)
            sequences = a.residues[first : first + rows], a.residues[second : second + cols]
            a.scores[pair] = fill(*sequences, a.matrix, job.params.gap, moves)
    return trace(job)
