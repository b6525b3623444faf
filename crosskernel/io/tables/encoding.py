"""Finding a text file's encoding, and its extent in the same pass."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from ...system.errors import InputError
from . import wording

_CHUNK_CHARS = 1 << 18
_START_BYTES = 4096
# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_MOST_CONTROL_SHARE = 0.02  # Random bytes have 8%.


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    lines: int
    chars: int
    longest_line_chars: int  # An upper bound, to within two chunks.
    tail: tuple[str, ...]  # The last lines, whole.

    @property
    def name(self) -> str:
        return self.path.name

    @contextmanager
    def open_after(self, line: int) -> Iterator[TextIO]:
        """Positioned after that many lines. LF, CRLF and CR all end a line."""
        with self.path.open(encoding=self.encoding) as stream:
            for _ in range(min(line, self.lines)):
                stream.readline()
            yield stream


def survey(path: Path, encoding: str | None) -> TextFile:
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    # Digits are the same in the last three, so a wrong choice can only garble names.
    wide = encoding or _wide_encoding(start)
    for candidate in [wide] if wide else ["utf-8", "cp1252", "latin-1"]:
        try:
            return _measure(path, candidate, start)
        except UnicodeError:
            continue
        except (LookupError, ValueError):
            raise InputError(
                f"{path.name}: encoding={wording.quote(candidate)} is not a text encoding; "
                "try utf-8, utf-16 or cp1252"
            ) from None
    raise InputError(
        f"{path.name}: not valid {wide} text, or cut short; "
        "name its encoding with --set encoding=, or save it as UTF-8"
    )


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero beside nearly every character.
    for encoding, low, high in (("utf-16-le", 0, 1), ("utf-16-be", 1, 0)):
        if start[high::2].count(0) * 3 > len(start) > start[low::2].count(0) * 100:
            return encoding
    return None


def _measure(path: Path, encoding: str, start: bytes) -> TextFile:
    breaks = chars = unbroken_chars = longest_unbroken_chars = 0
    ending = ""
    with path.open(encoding=encoding) as stream:
        while chunk := stream.read(_CHUNK_CHARS):
            if not chars and _is_binary(chunk[:_START_BYTES]):
                raise InputError(_binary_message(path, start))
            if (zero := chunk.find("\0")) >= 0:
                line = breaks + chunk.count("\n", 0, zero) + 1
                raise InputError(
                    f"{path.name} line {line}: a zero byte, which text never holds; "
                    "the file is damaged, so copy or save it again"
                )
            breaks += chunk.count("\n")
            chars += len(chunk)
            unbroken_chars = 0 if "\n" in chunk else unbroken_chars + len(chunk)
            longest_unbroken_chars = max(longest_unbroken_chars, unbroken_chars)
            ending = (ending + chunk)[-_START_BYTES:]
    tail = ending.removesuffix("\n").split("\n")
    return TextFile(
        path,
        encoding,
        lines=breaks + (not ending.endswith("\n")),
        chars=chars,
        longest_line_chars=min(chars, longest_unbroken_chars + 2 * _CHUNK_CHARS),
        tail=tuple(tail if chars == len(ending) else tail[1:]),
    )


def _is_binary(text: str) -> bool:
    zero_in_first_line = "\0" in text.partition("\n")[0] or "\0" in text[:8]
    return zero_in_first_line or len(_CONTROL.findall(text)) > _MOST_CONTROL_SHARE * len(text)


def _binary_message(path: Path, start: bytes) -> str:
    return f"{path.name}: binary data in no known format; save the table as CSV or .npy"
