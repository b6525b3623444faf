"""Turning a file's bytes into text."""

from pathlib import Path

from ..system.errors import InputError
from ..system.memory import format_bytes, free_host_bytes, under_cap
from .messages import faults_named, quote

# Left to choose among every code page, the library takes Windows-1252's "crème" for "crčme".
_ENCODINGS = ["utf_8", "utf_16", "utf_16_be", "utf_16_le", "utf_32", "cp1252"]
_MEMORY_PER_BYTE = 8  # The bytes, the text, and what is parsed from it.


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, decompressed if its suffix says so. Every line end becomes "\\n"."""
    from charset_normalizer import from_bytes
    from pandas.io.common import get_handle

    limit = free_host_bytes() // _MEMORY_PER_BYTE
    with faults_named(path):
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as opened:
            data = opened.handle.read(limit + 1) if path.stat().st_size <= limit else None
        if data is None or len(data) > limit:
            raise InputError(
                f"{path.name}: over {format_bytes(limit)} of text, which is an eighth of memory "
                f"that is free{under_cap()}; split it, or save its numbers as .npy"
            )
        try:
            found = (
                str(data, encoding)
                if encoding
                else from_bytes(data, cp_isolation=_ENCODINGS).best()
            )
        except LookupError:
            raise InputError(
                f"{path.name}: encoding={quote(str(encoding))} is not a text encoding; "
                "try utf-8, utf-16 or cp1252"
            ) from None
        except UnicodeError:
            found = None
        if found is None:
            raise InputError(
                f"{path.name}: not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text: binary data, "
                "cut short, or in another encoding; name that with --set encoding=, or save it as UTF-8"
            )
        text = str(found).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(
            f"{path.name} line {line}: a zero byte, which text never holds; it is binary data, "
            "damaged, or needs --set encoding="
        )
    return text
