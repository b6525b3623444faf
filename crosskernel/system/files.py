"""Writing a file whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path`, with its suffix, that replaces it if the block succeeds.

    A file that is replaced keeps its permissions.
    """
    draft = path.with_name(f".{path.stem}.{os.getpid()}.draft{path.suffix}")
    try:
        if path.is_file():  # Before anything is written, so that a private file stays private.
            draft.touch()
            draft.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
        yield draft
        if path.is_file():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.errno and str(error.filename or draft) == str(draft):
            error.filename = str(path)  # A failed write names no file, or else only the draft.
        raise
    finally:
        draft.unlink(missing_ok=True)
