"""Choosing where runs and tuning are kept. A new run never overwrites an old one."""

import itertools
import os
import tempfile
from datetime import datetime
from pathlib import Path

import typer

from ..core.errors import InputError
from ..core.store import RECORD_NAME

CSV_NAME, HTML_NAME = "results.csv", "report.html"
RESULTS = Path("results")


def tuning_folder() -> Path:
    return Path(os.environ.get("CROSSKERNEL_HOME") or typer.get_app_dir("crosskernel")) / "tuning"


def require_unused(folder: Path) -> None:
    for name in (RECORD_NAME, CSV_NAME, HTML_NAME):
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds {name}, which a new run never overwrites; "
                "give another --report-dir, or remove it"
            )


def make_folder(asked: Path | None) -> Path:
    try:
        if asked is None:
            return _make_new(RESULTS.resolve())
        require_unused(asked)
        asked.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=asked).close()
        return asked.resolve()
    except OSError as error:
        raise InputError(
            f"cannot write to {asked or RESULTS}: {error.strerror}; give another --report-dir"
        ) from None


def _make_new(parent: Path) -> Path:
    parent.mkdir(exist_ok=True)
    stamp = datetime.now().strftime("%Y-%m-%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder
    raise AssertionError
