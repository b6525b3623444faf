"""Turning a file's bytes into text."""

from pathlib import Path
from typing import Any

from ..system.errors import InputError
from ..system.memory import format_bytes, free_host_bytes, under_cap
from .messages import faults_named, quote

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Judge only by a byte order mark and by what decodes. The library would otherwise judge by what
# looks like prose, which a table does not: it takes UTF-8's "4 €" for Windows-1252's "4 â‚¬".
_NO_PROSE_TEST: dict[str, Any] = {"steps": 1, "chunk_size": 1, "threshold": 99.0}
_MEMORY_PER_BYTE = 8  # The bytes, the text, and what is parsed from it.


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, decompressed if its suffix says so. Every line ends with "\\n" alone."""
    from charset_normalizer import from_bytes

    with faults_named(path):
        data = _read_bytes(path)
        try:
            if encoding:
                text = data.decode(encoding)
            elif match := from_bytes(data, cp_isolation=_ENCODINGS, **_NO_PROSE_TEST).best():
                text = str(match)
            else:
                raise UnicodeError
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
        text = text.removeprefix("\ufeff")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(
            f"{path.name} line {line}: a zero byte, which text never holds. If it is not damaged "
            "or cut short, use --set encoding=, such as utf-16-le, or if it is binary data, give "
            "it the suffix of its format"
        )
    return text


def _read_bytes(path: Path) -> bytes:
    from pandas.io.common import get_handle
    from pyarrow import input_stream

    limit = free_host_bytes() // _MEMORY_PER_BYTE
    if path.stat().st_size <= limit:
        with path.open("rb") as file:  # Sequence archives call gzip ".bgz", or nothing at all.
            gzip = file.read(2) == b"\x1f\x8b" and path.suffix != ".gz"
        # Zstandard goes to Arrow, since pandas reads a file that was cut short with no complaint.
        with (
            input_stream(path, "zstd")
            if path.suffix.lower() == ".zst"
            else get_handle(
                path.absolute(), "rb", compression="gzip" if gzip else "infer", is_text=False
            )
        ) as opened:
            if len(data := getattr(opened, "handle", opened).read(limit + 1)) <= limit:
                return data
    raise InputError(
        f"{path.name}: over {format_bytes(limit)} of text, which is an eighth of the free "
        f"memory{under_cap()}; split it, or save its numbers as .npy"
    )
