"""The scores in 64 bits, and the check."""

from collections.abc import Iterator

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, exact, failed, usable_cores, worst_of

from .groups import for_each_group, padded
from .inputs import DIAGONAL, FIRST, HEIGHT, NORTH, SECOND, WEST, WIDTH, sequences_of
from .scoring import Params

_GROUP_COLUMNS = 1 << 18


def oracle(problem: Problem[Params]) -> Arrays:
    """Row by row. A run of gaps from the west is a running maximum, less its penalties."""
    residues, pairs = problem.inputs["residues"], problem.inputs["pairs"]
    matrix, gap = problem.inputs["matrix"].astype(np.int64), problem.params.gap
    scores = np.empty(len(pairs), np.int64)

    def sweep(group: np.ndarray) -> None:
        rows, cols = pairs[group, HEIGHT], pairs[group, WIDTH]
        firsts = padded(residues, pairs[group, FIRST], rows, rows.max() + 1, 0).T
        seconds = padded(residues, pairs[group, SECOND], cols, cols.max(), 0).astype(np.intp)
        penalties = gap * np.arange(cols.max() + 1)
        table_row, last_rows = np.tile(-penalties, (len(group), 1)), set(rows.tolist())
        places, diagonal = np.empty_like(seconds), np.empty(seconds.shape, np.int64)
        for row, letters in enumerate(firsts * np.intp(len(matrix))):
            if row in last_rows:
                scores[group[rows == row]] = table_row[rows == row, cols[rows == row]]
            matrix.take(np.add(letters[:, None], seconds, out=places), out=diagonal, mode="wrap")
            diagonal += table_row[:, :-1]
            table_row -= gap
            np.maximum(table_row[:, 1:], diagonal, out=table_row[:, 1:])
            table_row += penalties
            np.maximum.accumulate(table_row, axis=1, out=table_row)
            table_row -= penalties

    for_each_group(pairs, _GROUP_COLUMNS, sweep, usable_cores())
    return {"scores": scores}


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    checks = [exact("scores", outputs["scores"], expected["scores"])]
    if problem.params.traceback:
        checks.append(_check_paths(problem, outputs, expected["scores"]))
    return worst_of(checks)


def paths_of(problem: Problem[Params], outputs: Arrays) -> Iterator[tuple[np.ndarray, ...]]:
    """Each pair's first sequence, its second, and the moves from their starts to their ends."""
    sequences = sequences_of(problem.inputs["residues"], problem.inputs["pairs"])
    paths = np.split(outputs["paths"], np.cumsum(outputs["path_lengths"])[:-1])
    return ((*pair, path) for pair, path in zip(sequences, paths, strict=True))


def _check_paths(problem: Problem[Params], outputs: Arrays, best: np.ndarray) -> Check:
    """A path that uses every residue, and scores the best when added up afresh, is optimal."""
    if "paths" not in outputs or len(outputs.get("path_lengths", ())) != len(best):
        return failed("alignments", "there is not an alignment for each pair")
    moves, lengths = outputs["paths"], outputs["path_lengths"]
    if (lengths < 0).any() or lengths.sum() != len(moves):
        return failed("alignments", f"path_lengths do not add up to the {len(moves):,} moves")
    rescored = np.empty_like(best)
    for pair, (first, second, path) in enumerate(paths_of(problem, outputs)):
        takes_first, takes_second = path[path != WEST], path[path != NORTH]
        known = ((path == DIAGONAL) | (path == WEST) | (path == NORTH)).all()
        if not known or (len(takes_first), len(takes_second)) != (len(first), len(second)):
            return failed("alignments", f"alignment {pair} does not use each residue once")
        matched = first[takes_first == DIAGONAL], second[takes_second == DIAGONAL]
        penalty = problem.params.gap * np.count_nonzero(path != DIAGONAL)
        rescored[pair] = problem.inputs["matrix"][matched].sum(dtype=np.int64) - penalty
    return exact("rescored alignments", rescored, best)
