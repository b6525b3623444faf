"""How messages speak of a file, its cells and its faults."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..system.errors import InputError
from ..system.shortage import is_out_of_memory

_LONGEST_QUOTE = 40
_LONGEST_LIST = 12


def quote(text: str) -> str:
    """One short line, with what is invisible or would move the cursor spelled out."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:_LONGEST_QUOTE])
    return f'"{shown}…"' if len(text) > _LONGEST_QUOTE else f'"{shown}"'


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listing(items: Sequence[str]) -> str:
    more = len(items) - _LONGEST_LIST
    return ", ".join(items[:_LONGEST_LIST]) + (f" and {more:,} more" if more > 0 else "")


@contextmanager
def faults_named(path: Path) -> Iterator[None]:
    """Around a library's reading of `path`: whatever goes wrong becomes an InputError."""
    if path.is_dir():
        raise InputError(f"{path}: a folder, not a file; name a file inside it")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a pipe or a device, which cannot be reread; save it to a file")
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each library and codec has its own exceptions for bad bytes.
        if is_out_of_memory(error):
            raise InputError(f"{path.name}: memory ran out while reading it") from error
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: {error.strerror.lower()}") from error
        raise InputError(
            f"{path.name}: cut short or damaged, or not what its suffix says ({error}); "
            "copy or save it again"
        ) from error
