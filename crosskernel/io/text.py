"""Turning a file's bytes into text."""

from pathlib import Path

from ..system.errors import InputError
from ..system.memory import format_bytes, free_host_bytes, under_cap
from .messages import faults_named, quote

# The encodings to consider, by preference. Left to itself, the library judges by what looks like
# prose: it takes Windows-1252's "crème" for "crčme", and UTF-8's "4 €" for "4 â‚¬".
_ENCODINGS = {"utf_8": 0, "utf_32": 0, "utf_16": 1, "cp1252": 2, "utf_16_be": 3, "utf_16_le": 3}
_MOST_MESS = 0.9  # The default rejects a table with a "€" in every row.
_MEMORY_PER_BYTE = 8  # The bytes, the text, and what is parsed from it.


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, decompressed if its suffix says so. Every line ends with "\\n" alone."""
    from charset_normalizer import from_bytes

    with faults_named(path):
        data = _read_bytes(path)
        try:
            if encoding:
                text = data.decode(encoding)
            else:
                matches = from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=_MOST_MESS)
                text = str(min(matches, key=lambda match: _ENCODINGS.get(match.encoding, 0)))
        except LookupError:
            raise InputError(
                f"{path.name}: encoding={quote(str(encoding))} is not a text encoding; "
                "try utf-8, utf-16 or cp1252"
            ) from None
        except ValueError:  # A byte that is not of that encoding, or no match.
            raise InputError(
                f"{path.name}: not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. If it is "
                "not cut short, use --set encoding= to name its encoding, or if it is binary data, "
                "give it the suffix of its format"
            ) from None
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(
            f"{path.name} line {line}: a zero byte, which text never holds; it is binary data, "
            "damaged, or needs --set encoding="
        )
    return text


def _read_bytes(path: Path) -> bytes:
    from pandas.io.common import get_handle

    limit = free_host_bytes() // _MEMORY_PER_BYTE
    if path.stat().st_size <= limit:
        with path.open("rb") as file:  # Sequence archives call gzip ".bgz", or nothing at all.
            compression = (
                "gzip" if file.read(2) == b"\x1f\x8b" and path.suffix != ".gz" else "infer"
            )
        with get_handle(path.absolute(), "rb", compression=compression, is_text=False) as opened:
            if len(data := opened.handle.read(limit + 1)) <= limit:
                return data
    raise InputError(
        f"{path.name}: over {format_bytes(limit)} of text, which is an eighth of the free "
        f"memory{under_cap()}; split it, or save its numbers as .npy"
    )
