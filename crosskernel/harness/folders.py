"""Choosing where runs and tuning are kept. A new run never overwrites an old one."""

import itertools
import os
from datetime import datetime
from pathlib import Path

import typer

from ..record.store import RECORD_NAME
from ..system.errors import InputError

CSV_NAME, HTML_NAME = "results.csv", "report.html"
RESULTS = Path("results")


def tuning_folder() -> Path:
    return Path(os.environ.get("CROSSKERNEL_HOME") or typer.get_app_dir("crosskernel")) / "tuning"


def require_unused(folder: Path) -> None:
    for name in (RECORD_NAME, CSV_NAME, HTML_NAME):
        if (folder / name).exists():
            raise _taken(folder, name)


def _taken(folder: Path, name: str) -> InputError:
    return InputError(
        f"{folder} already holds {name}, which a new run never overwrites; "
        "give another --report-dir, or remove it"
    )


def claim_folder(asked: Path | None) -> Path:
    """Creates its record, empty. Of runs that start together, only one can do that."""
    try:
        folder = asked or new_folder(RESULTS)
        require_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            (folder / RECORD_NAME).touch(exist_ok=False)
        except FileExistsError:
            raise _taken(folder, RECORD_NAME) from None
        return folder.resolve()
    except OSError as error:
        raise InputError(
            f"cannot write to {asked or RESULTS}: {error.strerror}; give another --report-dir"
        ) from None


def release_folder(folder: Path, asked: Path | None) -> None:
    """Undo `claim_folder`, for a run that ended with nothing to keep."""
    (folder / RECORD_NAME).unlink(missing_ok=True)
    if asked is None:
        folder.rmdir()


def new_folder(parent: Path, prefix: str = "") -> Path:
    """Named for the time."""
    parent.mkdir(exist_ok=True)
    stamp = prefix + datetime.now().strftime("%Y-%m-%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError
