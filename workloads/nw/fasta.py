"""Reading and writing FASTA."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crosskernel.kit import InputError, counted, read_text, replacing

_GAP = re.compile(r"[-.~]")  # As aligners write them.
_STRAY = re.compile(r"[^A-Za-z*]")
_COMMENT = re.compile(r"^[;#].*", re.MULTILINE)
_INDENT = re.compile(r"^[^\S\n]+", re.MULTILINE)
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")  # Joined files keep their byte order marks.
_LINE_LENGTH = 60


class Sequences(NamedTuple):
    source: str
    names: list[str]
    residues: list[str]  # In upper case.
    notes: list[str]

    def where(self, record: int, position: int) -> str:
        """Takes indices from 0, and counts from 1 as people do."""
        name = f' ("{self.names[record]}")' if self.names[record] else ""
        return f"{self.source} record {record + 1}{name}, position {position + 1}"


def read_fasta(path: Path, encoding: str | None = None) -> Sequences:
    """The gaps of an earlier alignment are dropped."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser  # Slow to import, and workers never need it.

    text = _COMMENT.sub("", _INDENT.sub("", _INVISIBLE.sub("", read_text(path, encoding))))
    _require_header(path, text)
    found, gaps = Sequences(path.name, [], [], []), 0
    for record, (title, lines) in enumerate(SimpleFastaParser(io.StringIO(text))):
        found.names.append("".join(title.split()[:1]))
        residues, dropped = _GAP.subn("", "".join(lines.split()))
        if stray := _STRAY.search(residues):
            raise InputError(
                f"{found.where(record, stray.start())}: {stray[0]!r} is not a residue; remove it"
            )
        found.residues.append(residues.upper())
        gaps += dropped
    if gaps:
        found.notes.append(f"{path.name}: dropped {counted(gaps, 'gap')} of an earlier alignment")
    return found


def write_fasta(path: Path, records: Iterable[tuple[str, str]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for name, residues in records:
            lines = (
                residues[at : at + _LINE_LENGTH] for at in range(0, len(residues), _LINE_LENGTH)
            )
            print(f">{name}", *lines, sep="\n", file=file)


def _require_header(path: Path, text: str) -> None:
    """The parser would drop whatever comes before the first one."""
    first = re.search(r"\S", text)
    if first is None:
        raise InputError(f'{path.name} has no records; each starts with a line ">name"')
    if first[0] != ">":
        line = text.count("\n", 0, first.start()) + 1
        advice = "convert FASTQ to FASTA" if first[0] == "@" else 'put a line ">name" before it'
        raise InputError(
            f'{path.name} line {line}: FASTA starts with ">", not {first[0]!r}; {advice}'
        )
