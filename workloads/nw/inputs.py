"""Making a problem of pairs of sequences. Its inputs are:

residues    every first sequence, then every second, as places in the alphabet; then one spare
pairs       a row for each pair, with the columns named below
matrix      the score of each residue of a first sequence against each of a second
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from crosskernel.kit import (
    MAX_ELEMENTS,
    Buffer,
    InputError,
    Problem,
    format_bytes,
    format_shape,
    free_host_bytes,
    require_indexable,
)

from .scoring import Params, Scoring

# Where the first sequence starts and its length; the same for the second; where the moves start.
FIRST, HEIGHT, SECOND, WIDTH, MOVES = range(5)
# How a cell was reached, in order of preference. West puts a gap in the first sequence.
DIAGONAL, WEST, NORTH = range(3)
PITCH = 16  # A pair's moves are a byte a cell, in rows padded to this so that wide stores align.
Lengths = TypeVar("Lengths", int, np.ndarray)


def pitch_of(cols: Lengths) -> Lengths:
    return (cols + PITCH - 1) // PITCH * PITCH


def alignment(
    firsts: np.ndarray,
    rows: np.ndarray,
    seconds: np.ndarray,
    cols: np.ndarray,
    scoring: Scoring,
    params: Params,
    names: Sequence[tuple[str, str]] = (),
) -> Problem[Params]:
    """`firsts` and `seconds` hold their sequences end to end; `rows` and `cols` are the lengths."""
    rows, cols = rows.astype(np.int64), cols.astype(np.int64)
    require_indexable((len(firsts) + len(seconds) + 1,))
    _require_range(rows + cols, scoring, params.gap)
    moves = rows * pitch_of(cols) * params.traceback
    _require_room(int(moves.sum()))
    pairs = [_starts(rows), rows, len(firsts) + _starts(cols), cols, _starts(moves)]
    return Problem(
        inputs={
            # The spare keeps the array from being empty, which Taichi does not allow.
            "residues": np.concatenate([firsts, seconds, np.zeros(1, np.uint8)]),
            "pairs": np.stack(pairs, axis=1).astype(np.int32),
            "matrix": scoring.matrix,
        },
        outputs={"scores": Buffer((len(rows),), "int32")},
        params=params,
        shape=_in_words(rows, cols, params.traceback),
        context={"scoring": scoring, "names": names},
    )


def sequences_of(residues: np.ndarray, pairs: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    for first, rows, second, cols, _ in pairs.tolist():
        yield residues[first : first + rows], residues[second : second + cols]


def _starts(lengths: np.ndarray) -> np.ndarray:
    return np.cumsum(lengths) - lengths


def _require_range(lengths: np.ndarray, scoring: Scoring, gap: int) -> None:
    """The bound holds for every cell, also once tuned variants add gap × (row + column) to it."""
    pair, largest = int(lengths.argmax()), int(np.abs(scoring.matrix).max())
    if (bound := (int(lengths[pair]) + 2) * (largest + gap)) >= 2**31:
        raise InputError(
            f"pair {pair + 1} has {lengths[pair]:,} residues, so with {scoring.name} and gap {gap} "
            f"its scores could reach {bound:,} and overflow 32 bits; scale the scores down"
        )


def _require_room(need_bytes: int) -> None:
    limits = [
        (free_host_bytes(), "is free"),
        (MAX_ELEMENTS, "is the most that kernels can index"),
    ]
    for most, why in limits:
        if need_bytes > most:
            raise InputError(
                f"the traceback needs {format_bytes(need_bytes)} of memory, a byte for each cell, "
                f"and {format_bytes(most)} {why}; use --set traceback=false for the scores alone"
            )


def _in_words(rows: np.ndarray, cols: np.ndarray, traceback: bool) -> str:
    shape = format_shape((int(rows.max()), int(cols.max())))
    if len(rows) > 1:
        shape = f"{len(rows):,} pairs of {'up to ' if np.ptp(rows) or np.ptp(cols) else ''}{shape}"
    return f"{shape}, {'with traceback' if traceback else 'score only'}"
