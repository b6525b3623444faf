"""The Python API, for a notebook. Its names, arguments and keys are stable."""

import html
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import report
from .functions.comparison import Comparison, Functions, on
from .functions.session import run_comparison
from .harness.folders import HTML_NAME
from .harness.options import (
    Options,
    choose_arches,
    declared_options,
    make_memory_limit,
    make_options,
)
from .harness.session import session_for
from .harness.solving import Solved, solve_files
from .harness.stopping import exiting_on_sigterm
from .io.arrays import write_input
from .model.catalogue import find_workload
from .model.dtypes import name_of
from .record.schema import Run, Setting
from .record.store import load_run
from .report.spreadsheet import rows_of
from .system.errors import InputError, Unavailable
from .system.modules import forget

__all__ = [
    "InputError",
    "Result",
    "Solution",
    "Unavailable",
    "bench",
    "bench_test",
    "load",
    "on",
    "run",
    "solve",
]

Place = str | os.PathLike[str]


class Result:
    """A run. As a notebook cell's last value, it shows its report."""

    def __init__(self, record: Run, folder: Path) -> None:
        self._record = record
        self.folder = folder
        self.rows: list[dict[str, Any]] = rows_of(record)  # With the columns of results.csv.

    def __repr__(self) -> str:
        outcome, done = ("checked",) * 2 if self._record.policy.check_only else ("ok", "timed")
        count = sum(row["outcome"] == outcome for row in self.rows)
        return f"<crosskernel run in {self.folder}: {count} of {len(self.rows)} rows {done}>"

    def html(self) -> str:
        """The report, as one page."""
        if (self.folder / HTML_NAME).is_file():
            return (self.folder / HTML_NAME).read_text(encoding="utf-8")
        with tempfile.TemporaryDirectory() as folder:
            report.write_html(self._record, Path(folder, HTML_NAME))
            return Path(folder, HTML_NAME).read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        """In a frame, so that the notebook's styles and the report's leave each other alone."""
        style = "width:100%;height:720px;border:0;background:white"
        return (
            f'<iframe title="Report" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'
        )


class Solution:
    """One call's result."""

    def __init__(self, solved: Solved) -> None:
        self._solved = solved
        self.answer: dict[str, Any] = solved.answer  # What `solve --json` prints.

    def __repr__(self) -> str:
        return f"<crosskernel solution: {', '.join(self.answer)}>"

    def save(self, path: Place) -> None:
        """As `solve --output` does."""
        self._solved.write(Path(path))

    def array(self) -> np.ndarray:
        """The whole result: what `save` writes to a `.npy` file."""
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "result.npy"))
            try:
                return np.asarray(np.load(path))
            except (ValueError, EOFError):
                name = self._solved.workload.name
                raise InputError(f"the result of {name} is no array; use save") from None


@exiting_on_sigterm()
def run(
    workload: Place, *inputs: Place | ArrayLike, quiet: bool = False, **keywords: Any
) -> Result:
    """Check and time a workload, as `crosskernel run` does. A row that fails raises nothing.

    The keywords are the command's options, such as `backend`, `case`, `size` and `settings`.
    """
    with tempfile.TemporaryDirectory(prefix="crosskernel-", ignore_cleanup_errors=True) as folder:
        options = _options({**keywords, "inputs": _as_files(inputs, Path(folder))})
        session = session_for([_afresh(workload)], options, _ignore if quiet else _say)
        try:
            session.run_all()
        finally:
            session.close()
    if options.check_only:
        session.say(session.coverage())
    assert session.folder is not None
    return Result(session.run, session.folder)


@exiting_on_sigterm()
def bench(
    functions: Functions,
    *,
    reference: Callable[..., Any],
    inputs: Callable[..., Any],
    over: Mapping[str, Iterable[Any]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    work: Any = None,
    backward: bool = False,
    isolate: bool = False,
    check_only: bool = False,
    report_dir: Place | None = None,
    quiet: bool = False,
) -> Result:
    """Check your functions against `reference`, and time them, at each point of `over`.

    `inputs` is called with a point's values as keywords, and returns the functions' arguments.
    A function that is wrong or raises loses its row, and nothing is raised: read its `outcome`.
    """
    comparison = Comparison(
        functions, reference, inputs, over, rtol, atol, work, backward, isolate, check_only
    )
    return Result(*run_comparison(comparison, Path(report_dir) if report_dir else None, quiet))


def bench_test(
    functions: Functions, *, report_dir: Place | None = None, quiet: bool = False, **keywords: Any
) -> Callable[..., None]:
    """`bench` as a pytest-benchmark test, with an item for each function and point."""
    from .functions.testing import make_test

    comparison = Comparison(functions, **keywords)
    return make_test(comparison, Path(report_dir) if report_dir else None, quiet)


def load(run: Place) -> Result:
    """An earlier run or sweep: its `run.json`, or the folder that holds it."""
    path = Path(run).resolve()
    return Result(load_run(path), path if path.is_dir() else path.parent)


@exiting_on_sigterm()
def solve(
    workload: Place,
    *inputs: Place | ArrayLike,
    backend: str | None = None,
    variant: str | None = None,
    settings: Mapping[str, Setting] | None = None,
    stream: bool = False,
    device_memory: str | None = None,
    dtype: Any = None,
    taichi_arch: str | None = None,
) -> Solution:
    """Compute once on your arrays or files, as `crosskernel solve` does."""
    if not inputs:
        raise InputError("solve needs at least one array or file after the workload")
    found, memory_limit = find_workload(_afresh(workload)), make_memory_limit(stream, device_memory)
    with tempfile.TemporaryDirectory(prefix="crosskernel-", ignore_cleanup_errors=True) as folder:
        files = _as_files(inputs, Path(folder))
        return Solution(
            solve_files(
                found,
                files,
                backend,
                variant,
                _spelt(settings),
                memory_limit,
                _say,
                None if dtype is None else _type_name(dtype),
                choose_arches(taichi=taichi_arch),
            )
        )


def _afresh(workload: Place) -> str:
    """A path is always a folder, and its files are read again in case they were edited."""
    name = workload if isinstance(workload, str) else str(Path(workload).resolve())
    if Path(name).is_dir():
        forget(Path(name).resolve())
    return name


def _as_files(inputs: Sequence[Any], folder: Path) -> list[Path]:
    """Arrays go the way of files, and so meet the same checks."""
    files = []
    for number, given in enumerate(inputs, 1):
        if isinstance(given, str | os.PathLike):
            files.append(Path(given))
            continue
        try:
            files.append(write_input(folder / f"array{number}", given))
        except (TypeError, ValueError, RuntimeError) as error:
            cause = f"input {number} is not an array of numbers on the host: {error}"
            raise InputError(cause) from None
    return files


def _spelt(settings: Mapping[str, Any] | None) -> dict[str, str]:
    """As on a command line, where a list has commas and None is what is left out."""
    return {
        key: ",".join(map(str, value))
        if isinstance(value, list | tuple | np.ndarray)
        else str(value)
        for key, value in (settings or {}).items()
        if value is not None
    }


def _options(keywords: Mapping[str, Any]) -> Options:
    """Python's own spellings: one name for a list of one, a string for a path, a dictionary."""
    given = {
        **keywords,
        "settings": [f"{k}={v}" for k, v in _spelt(keywords.get("settings")).items()],
    }
    if (dtype := given.pop("dtype", None)) is not None:
        given["dtype"] = list(
            map(_type_name, dtype if isinstance(dtype, list | tuple) else [dtype])
        )
    for one in declared_options():
        if isinstance(value := given.get(one.parameter), str | os.PathLike):
            value = Path(value) if one.kind is Path else value
            given[one.parameter] = [value] if one.repeats else value
    return make_options(**given)


def _type_name(dtype: Any) -> str:
    """A string is left for the option's own check, which lists the choices."""
    return dtype if isinstance(dtype, str) else name_of(dtype)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _ignore(text: str) -> None:
    pass
