"""What a user would call instead: Biopython's aligner, a pair at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .workload import DIAGONAL, NORTH, WEST, Params, sequences_of


def _biopython(job: Job[Params]) -> Mapping[str, np.ndarray]:
    from Bio.Align import PairwiseAligner, substitution_matrices

    a, gap, paths = job.arrays, job.params.gap, []
    alphabet = "".join(chr(ord("A") + place) for place in range(len(a.matrix)))
    matrix = substitution_matrices.Array(alphabet, 2, a.matrix.astype(float))
    aligner = PairwiseAligner(mode="global", substitution_matrix=matrix, gap_score=-gap)
    for pair, sequences in enumerate(sequences_of(a.residues + ord("A"), a.pairs)):
        first, second = (sequence.tobytes().decode() for sequence in sequences)
        if not (first and second):  # It refuses an empty sequence.
            a.scores[pair] = -gap * len(first + second)
            paths.append(np.repeat([NORTH, WEST], [len(first), len(second)]))
        elif job.params.traceback:
            best = aligner.align(first, second)[0]
            a.scores[pair] = best.score
            paths.append(_path(best))
        else:
            a.scores[pair] = aligner.score(first, second)
    if not job.params.traceback:
        return {}
    lengths = np.array([len(path) for path in paths])
    return {"paths": np.concatenate(paths).astype(np.uint8), "path_lengths": lengths}


def _path(alignment: Any) -> np.ndarray:
    down, across = np.diff(alignment.coordinates)
    moves = np.select([down == 0, across == 0], [WEST, NORTH], DIAGONAL)
    return np.repeat(moves, np.maximum(down, across))


PEERS = (Peer("biopython", "numpy", _biopython, ("Bio",), serial=True),)
