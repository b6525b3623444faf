"""What a user would call instead: parasail on every thread, or Biopython's aligner on one."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from crosskernel.kit import Job, Peer, parallel_for

from .workload import DIAGONAL, FIRST, HEIGHT, NORTH, SECOND, WEST, WIDTH, Params

# Gives the score of two sequences and, with traceback, their moves.
Align = Callable[[str, str], tuple[int, np.ndarray | None]]
_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"  # A residue is passed as the letter at its place here.
_CIGAR_MOVES = np.array([{"I": NORTH, "D": WEST}.get(op, DIAGONAL) for op in "MIDNSHP=X"], np.uint8)


def _align_all(job: Job[Params], align: Align, threads: int) -> Mapping[str, np.ndarray]:
    """Each thread takes the next pair when it is free."""
    a, gap = job.arrays, job.params.gap
    text = a.residues.tobytes().translate(_LETTERS.encode().ljust(256)).decode()
    waiting = enumerate(a.pairs[:, [FIRST, HEIGHT, SECOND, WIDTH]].tolist())
    paths: list[Any] = [None] * len(a.pairs)

    def take_turns(*_: int) -> None:
        for pair, (first, rows, second, cols) in waiting:
            if rows and cols:
                found = align(text[first : first + rows], text[second : second + cols])
            else:  # Both libraries refuse an empty sequence.
                found = -gap * (rows + cols), np.repeat([NORTH, WEST], [rows, cols])
            a.scores[pair], paths[pair] = found

    parallel_for(len(a.pairs), take_turns, threads)
    if not job.params.traceback:
        return {}
    lengths = np.array([len(path) for path in paths])
    return {"paths": np.concatenate(paths).astype(np.uint8), "path_lengths": lengths}


def _parasail(job: Job[Params]) -> Mapping[str, np.ndarray]:
    """Its `striped` kernels are quicker, but give wrong scores when the gap penalty is linear."""
    import parasail

    scores, gap, traceback = job.arrays.matrix, job.params.gap, job.params.traceback
    matrix = parasail.matrix_create(_LETTERS[: len(scores)], 0, 0)
    for (first, second), score in np.ndenumerate(scores):
        matrix.set_value(second, first, int(score))
    most_per_residue = max(gap, int(np.abs(scores).max()))
    narrow = parasail.nw_trace_scan_16 if traceback else parasail.nw_scan_16
    wide = parasail.nw_trace_scan_32 if traceback else parasail.nw_scan_32

    def align(first: str, second: str) -> tuple[int, np.ndarray | None]:
        may_fit = most_per_residue * (len(first) + len(second)) < 2**15
        if not may_fit or (result := narrow(first, second, gap, gap, matrix)).saturated:
            result = wide(first, second, gap, gap, matrix)
        if not traceback:
            return result.score, None
        runs = result.cigar.seq  # Each is a length above a four-bit operation.
        return result.score, np.repeat(_CIGAR_MOVES[runs & 15], runs >> 4)

    return _align_all(job, align, job.hardware.processors)


def _biopython(job: Job[Params]) -> Mapping[str, np.ndarray]:
    from Bio.Align import PairwiseAligner, substitution_matrices

    scores = job.arrays.matrix.astype(float)
    matrix = substitution_matrices.Array(_LETTERS[: len(scores)], 2, scores)
    aligner = PairwiseAligner(mode="global", substitution_matrix=matrix, gap_score=-job.params.gap)

    def align(first: str, second: str) -> tuple[int, np.ndarray | None]:
        if not job.params.traceback:
            return aligner.score(first, second), None
        best = aligner.align(first, second)[0]
        down, across = np.diff(best.coordinates)
        moves = np.select([down == 0, across == 0], [WEST, NORTH], DIAGONAL)
        return best.score, np.repeat(moves, np.maximum(down, across))

    return _align_all(job, align, threads=1)


PEERS = (
    Peer(
        "parasail",
        "numpy",
        _parasail,
        requires=("parasail",),
        note=(
            "nw_scan, or nw_trace_scan with traceback, in 16-bit lanes where the scores fit and "
            "otherwise in 32. Threads share out the pairs, so one pair runs on one thread. Each "
            "pair is a call from Python, whose lock holds back many threads on short pairs. It "
            "computes affine gaps, which include linear ones."
        ),
    ),
    Peer("biopython", "numpy", _biopython, ("Bio",), serial=True),
)
