"""Records as files: a run's `report.html`, or a report over many runs in a folder of its own."""

from collections.abc import Sequence
from pathlib import Path

from ..record.schema import Run
from ..system.errors import InputError
from ..system.files import replacing
from .analysis.recorded import Recorded
from .analysis.selection import EVERY_CASE
from .document import Format
from .sections.compose import compose
from .writers import lone_page, report_files


def write_html(run: Run, path: Path, recorded: Sequence[Recorded] = ()) -> None:
    page = lone_page(compose([run], recorded, [EVERY_CASE]))
    with replacing(path) as draft:
        draft.write_bytes(page)


def write_report(
    runs: Sequence[Run],
    kind: Format,
    folder: Path,
    recorded: Sequence[Recorded] = (),
    cases: Sequence[str] = (),
    full: bool = False,
) -> Path:
    """Gives the main file. No file is ever replaced: if one would be, nothing is written.

    The same runs always give the same figures and tables, so the formats can share a folder.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)  # Before the slow part, to fail early.
        files = {
            folder / name: data
            for name, data in report_files(compose(runs, recorded, cases, full), kind).items()
        }
        new = [path for path, data in files.items() if _is_new(path, data)]
        for parent in {path.parent for path in new}:
            parent.mkdir(exist_ok=True)
        for path in reversed(new):  # The main file last, so that it never lacks a figure.
            with replacing(path) as draft:
                draft.write_bytes(files[path])
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"cannot write to {error.filename or folder}: {cause}; give another --output"
        ) from None
    return next(iter(files))


def _is_new(path: Path, data: bytes) -> bool:
    if not (path.exists() or path.is_symlink()):
        return True
    if path.is_file() and path.read_bytes() == data:
        return False
    raise InputError(
        f"{path} exists and differs from what this report would put there, so nothing was written; "
        "give another --output, or remove the old report"
    )
