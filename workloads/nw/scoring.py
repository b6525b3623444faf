"""The parameters, and choosing the matrix of scores that they and the sequences call for."""

from collections import Counter
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from crosskernel.kit import InputError, require_known

from .fasta import Sequences

BASES, AMBIGUOUS_BASES = "ACGTUN", "RYSWKMBDHV"
_LIMIT = 2**28
Score = Annotated[int, Meta(ge=-_LIMIT, le=_LIMIT)]


class Params(Struct, frozen=True, kw_only=True):
    gap: Score = 10
    matrix: str | None = None  # One of Biopython's. By default, blosum62 for proteins.
    match: Score | None = None  # By default, 1 for nucleotides.
    mismatch: Score | None = None  # By default, −1.
    traceback: bool = True
    encoding: str | None = None  # Of the files. By default, detected.


class Scoring(NamedTuple):
    name: str
    alphabet: str
    matrix: np.ndarray  # By the first sequence's residue, then the second's.


def choose_scoring(params: Params, letters: str, nucleotides: bool) -> Scoring:
    """`letters` are those that occur."""
    if params.gap < 0:
        raise InputError(
            f"--set gap={params.gap}: the penalty is subtracted, so write gap={-params.gap}"
        )
    by_equality = params.match is not None or params.mismatch is not None
    if params.matrix is not None and by_equality:
        raise InputError("--set matrix replaces match and mismatch; give one or the other")
    if params.matrix is not None or not (by_equality or nucleotides):
        return _from_library("blosum62" if params.matrix is None else params.matrix.lower())
    match = 1 if params.match is None else params.match
    mismatch = -1 if params.mismatch is None else params.mismatch
    alphabet = letters or BASES
    matrix = np.where(np.eye(len(alphabet)), match, mismatch).astype(np.int32)
    return Scoring(f"match {match}, mismatch {mismatch}", alphabet, matrix)


def census(sequences: Sequences) -> Counter[str]:
    counts: Counter[str] = Counter()
    text = np.frombuffer("".join(sequences.residues).encode(), np.uint8)
    for part in np.array_split(text, 1 + (text.size >> 20)):  # bincount widens to 64 bits.
        counts.update({chr(code): int(n) for code, n in enumerate(np.bincount(part)) if n})
    return counts


def are_nucleotides(counts: Counter[str]) -> bool:
    """Nine in ten are plain bases, or half are and the rest are IUPAC's codes for bases."""
    plain = sum(counts[base] for base in BASES)
    only_codes = counts.keys() <= set(BASES + AMBIGUOUS_BASES)
    return 10 * plain >= (5 if only_codes else 9) * counts.total()


def encode(sequences: Sequences, scoring: Scoring) -> np.ndarray:
    """All the residues, end to end, as their places in the alphabet."""
    places = bytes(scoring.alphabet.find(chr(code)) % 256 for code in range(256))
    codes = "".join(sequences.residues).encode().translate(places)
    if (position := codes.find(255)) >= 0:
        record = 0
        while position >= len(sequences.residues[record]):
            position, record = position - len(sequences.residues[record]), record + 1
        raise InputError(
            f"{sequences.where(record, position)}: {scoring.name} has no residue "
            f'"{sequences.residues[record][position]}"; replace it with one of {scoring.alphabet}, '
            "or score with match and mismatch"
        )
    return np.frombuffer(codes, np.uint8)


def _from_library(name: str) -> Scoring:
    from Bio.Align import substitution_matrices  # Slow to import, and workers never need it.

    require_known("matrix", [name], [known.lower() for known in substitution_matrices.load()])
    loaded = substitution_matrices.load(name.upper())
    scores, alphabet = np.array(loaded), "".join(loaded.alphabet)
    if len(alphabet) != len(scores) or (scores % 1).any():
        raise InputError(
            f"--set matrix={name}: it does not score single residues in whole numbers; "
            "try blosum62, pam250 or nuc.4.4"
        )
    return Scoring(name.upper(), alphabet, scores.astype(np.int32))
