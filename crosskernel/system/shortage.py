"""Telling a machine that ran out of disk or memory from a fault in a file or in code."""

import errno
import tempfile
from collections.abc import Iterator

from .memory import address_space_cap, under_cap

_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Under a cap, the loader, the thread library and C++ report a failed allocation only in words.
_CAPPED_WORDS = (
    "failed to map segment",
    "cannot map zero-fill pages",
    "can't start new thread",
    "cannot allocate memory",
    "can't allocate memory",
    "out of memory",
    "bad_alloc",
    "memory allocation",
)


def full_disk(error: BaseException) -> OSError | None:
    """The full-disk error among the causes of `error`, if there is one."""
    causes = (cause for cause in _causes(error) if isinstance(cause, OSError))
    return next((cause for cause in causes if cause.errno in _DISK_ERRORS), None)


def is_out_of_memory(error: BaseException) -> bool:
    words = _CAPPED_WORDS if address_space_cap() else ()
    return any(
        isinstance(cause, MemoryError)
        or getattr(cause, "errno", None) == errno.ENOMEM
        or any(word in str(cause).lower() for word in words)
        for cause in _causes(error)
    )


def shortage(error: BaseException) -> str | None:
    """What ran out, as one message. None if `error` has another cause."""
    if full := full_disk(error):
        place = str(full.filename or "its output")
        temporary = place.startswith(f"{tempfile.gettempdir()}/crosskernel-")
        remedy = "make room there" + ", or set TMPDIR to another folder" * temporary
        if full.errno == errno.EFBIG:
            remedy = "raise the limit on a file's size (ulimit -f)"
        return f"cannot write {place}: {str(full.strerror).lower()}; {remedy}"
    if isinstance(error, FileNotFoundError) and "No usable temporary" in str(error):
        return "no temporary folder can be written to; make room, or set TMPDIR to another folder"
    return f"memory ran out{under_cap()}" if is_out_of_memory(error) else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
