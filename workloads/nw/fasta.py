"""Reading and writing FASTA."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from crosskernel.kit import InputError, replacing

_GZIP = b"\x1f\x8b"
_STRAY = re.compile(r"[^A-Za-z*]")
_COMMENT = re.compile(r"^;.*", re.MULTILINE)
_INDENT = re.compile(r"^[ \t\ufeff]+", re.MULTILINE)  # Joined files keep their byte order marks.
_LINE_LENGTH = 60


class Sequences(NamedTuple):
    source: str
    names: list[str]
    residues: list[str]  # In upper case.

    def where(self, record: int, position: int) -> str:
        """Takes indices from 0, and counts from 1 as people do."""
        name = f' ("{self.names[record]}")' if self.names[record] else ""
        return f"{self.source} record {record + 1}{name}, position {position + 1}"


def read_fasta(path: Path) -> Sequences:
    from Bio.SeqIO.FastaIO import SimpleFastaParser  # Slow to import, and workers never need it.

    text = _COMMENT.sub("", _INDENT.sub("", _text(path)))
    _require_header(path, text)
    found = Sequences(path.name, [], [])
    for record, (title, lines) in enumerate(SimpleFastaParser(io.StringIO(text))):
        found.names.append("".join(title.split()[:1]))
        residues = "".join(lines.split())
        if stray := _STRAY.search(residues):
            advice = "remove the gaps of an earlier alignment" if stray[0] in "-." else "remove it"
            raise InputError(
                f"{found.where(record, stray.start())}: {stray[0]!r} is not a residue; {advice}"
            )
        found.residues.append(residues.upper())
    return found


def write_fasta(path: Path, records: Iterable[tuple[str, str]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        for name, residues in records:
            lines = (
                residues[at : at + _LINE_LENGTH] for at in range(0, len(residues), _LINE_LENGTH)
            )
            print(f">{name}", *lines, sep="\n", file=file)


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path.name}: damaged or cut short as gzip; copy it again") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Residues are ASCII, so a wrong guess can only garble names.
    return re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8", "replace"))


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
