"""Needleman–Wunsch: the best global alignment of two sequences, for one pair or many."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.kit import (
    Arrays,
    InputError,
    Problem,
    Work,
    as_spreadsheet_text,
    write_array,
    write_csv,
)

from .cases import CASES
from .fasta import read_fasta, write_fasta
from .groups import THREAD_COLUMNS
from .inputs import (
    DIAGONAL,
    FIRST,
    HEIGHT,
    MOVES,
    NORTH,
    PITCH,
    SECOND,
    WEST,
    WIDTH,
    alignment,
    pitch_of,
    sequences_of,
)
from .reference import check, oracle, paths_of
from .scoring import Params, are_nucleotides, census, choose_scoring, encode

__all__ = [
    "CASES",
    "DIAGONAL",
    "FIRST",
    "HEIGHT",
    "MOVES",
    "NORTH",
    "PITCH",
    "SECOND",
    "WEST",
    "WIDTH",
    "Params",
    "check",
    "oracle",
    "pitch_of",
    "sequences_of",
]

TITLE = "Needleman–Wunsch"
PATTERN = "wavefront"
RESEMBLES = {"wavefront": "long"}
EQUALITY = (
    "Every score equals a 64-bit run's exactly. Each alignment uses every residue once, and gives "
    "that score when it is added up afresh."
)

# An addition and two maxima, on integers, once the gap penalty is folded into the matrix.
_OPERATIONS_PER_CELL = 3
_SHORTEST_PIECE = 256  # Below this, what a pair costs to start would outweigh its cells.
_LEAST_COLUMNS = 16 * THREAD_COLUMNS  # In a part: enough to keep 16 threads busy.
_FEW_CELLS = 1 << 16  # Up to this, two inputs may well have the same scores by chance.
_FASTA_SUFFIXES = (".fa", ".fasta", ".faa", ".fna", ".fas", ".afa")


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    """Record i of the first file is aligned with record i of the second."""
    if len(paths) != 2:
        raise InputError(
            f"nw takes two FASTA files, a sequence of each pair in each, not {len(paths)}"
        )
    first, second = files = [read_fasta(path, params.encoding) for path in paths]
    if len(first.names) != len(second.names):
        raise InputError(
            f"{first.source} has {len(first.names):,} record{'s' * (len(first.names) > 1)} and "
            f"{second.source} has {len(second.names):,}; they are paired in order, so give each "
            "file the same number"
        )
    counts = [census(file) for file in files]
    letters, nucleotides = "".join(sorted(counts[0] + counts[1])), all(map(are_nucleotides, counts))
    scoring, notes = choose_scoring(params, letters, nucleotides), first.notes + second.notes
    if (params.matrix, params.match, params.mismatch) == (None, None, None):
        kind = "nucleotides" if nucleotides else "proteins"
        notes.append(f"read as {kind}, so scored by {scoring.name}")
    if nucleotides and {"T", "U"} <= set(letters):
        notes.append("both T and U occur, and count as different residues")
    rows, cols = (np.array([len(residues) for residues in file.residues]) for file in files)
    names = list(zip(first.names, second.names, strict=True))
    firsts, seconds = encode(first, scoring), encode(second, scoring)
    problem = alignment(firsts, rows, seconds, cols, scoring, params, names)
    return dataclasses.replace(problem, notes=tuple(notes))


def work(problem: Problem[Params]) -> Work:
    rows, cols = problem.inputs["pairs"][:, [HEIGHT, WIDTH]].T.astype(np.int64)
    cells = int(rows @ cols)
    least_bytes = int((rows + cols + 4).sum()) + cells * problem.params.traceback
    return Work(
        least_bytes,
        _OPERATIONS_PER_CELL * cells,
        item_name="cell updates",
        items_per_step=cells,
        integer=True,
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Long pairs are cut into pieces, and short ones thinned out, evenly by size.

    Halving a pair's lengths would leave half of its anti-diagonals but a quarter of its cells.
    Aligning both halves leaves half of each, so a row scales back up whichever one sets its time.
    Thinning stops while there are still enough pairs for every thread.
    """
    pairs, factor = problem.inputs["pairs"], round(1 / fraction)
    typical = int(np.median(pairs[:, [HEIGHT, WIDTH]].min(axis=1)))
    pieces = min(factor, 1 << max(0, (typical // _SHORTEST_PIECE).bit_length() - 1))
    by_size = np.argsort(-(pairs[:, HEIGHT] + pairs[:, WIDTH]), kind="stable")
    stride = max(1, min(factor // pieces, int(pairs[:, WIDTH].sum()) // _LEAST_COLUMNS))
    kept = pairs[np.sort(by_size[::stride])]
    sequences = zip(*sequences_of(problem.inputs["residues"], kept), strict=True)
    firsts, seconds = map(np.concatenate, sequences)
    cuts = kept[:, [HEIGHT, WIDTH]].T[..., None] * np.arange(pieces + 1) // pieces
    rows, cols = np.diff(cuts).reshape(2, -1)
    return alignment(firsts, rows, seconds, cols, problem.context["scoring"], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """New residues, with the same lengths and matrix, which are what sizes scratch.

    Half of them are one letter, so a pair scores neither as strangers nor as copies do.
    """
    letters, count = len(problem.inputs["matrix"]), len(problem.inputs["residues"])
    few = work(problem).items_per_step <= _FEW_CELLS
    for _ in range(16):
        residues = rng.integers(2 * letters, size=count, dtype=np.uint8)
        residues[residues >= letters] = rng.integers(letters)
        other = dataclasses.replace(problem, inputs={**problem.inputs, "residues": residues})
        if not few or (oracle(other)["scores"] != oracle(problem)["scores"]).any():
            break
    return other


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    alignments = list(_alignments(problem, outputs)) if problem.params.traceback else []
    return {"scores": outputs["scores"].tolist(), "alignments": alignments}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """The alignments as FASTA, the scores as .npy, or the names with their scores as .csv."""
    suffix, scores, names = path.suffix.lower(), outputs["scores"], problem.context["names"]
    if suffix == ".npy":
        write_array(path, scores)
    elif suffix == ".csv":
        firsts, seconds = ([as_spreadsheet_text(pair[side]) for pair in names] for side in (0, 1))
        rows = zip(firsts, seconds, scores, strict=True)
        write_csv(path, ["first", "second", "score"], rows, firsts + seconds)
    elif suffix in _FASTA_SUFFIXES and problem.params.traceback:
        pairs = zip(names, scores, _alignments(problem, outputs), strict=True)
        records = (
            (f"{name} score={score}", residues)
            for both, score, aligned in pairs
            for name, residues in zip(both, aligned, strict=True)
        )
        write_fasta(path, records)
    else:
        raise InputError(f"{path}: write .csv, .npy or, with traceback, alignments as .fasta")


def _alignments(problem: Problem[Params], outputs: Arrays) -> Iterator[list[str]]:
    """Each pair's two sequences, with "-" for their gaps."""
    letters = np.frombuffer(problem.context["scoring"].alphabet.encode(), np.uint8)
    for first, second, path in paths_of(problem, outputs):
        lines = np.full((2, len(path)), ord("-"), np.uint8)
        lines[0, path != WEST], lines[1, path != NORTH] = letters[first], letters[second]
        yield [line.tobytes().decode() for line in lines]
