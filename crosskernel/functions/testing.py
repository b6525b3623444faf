"""`bench_test`: the rows of a comparison as pytest items. It needs no plugin to be loaded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from rich.console import Console

from ..harness.replay import TerminalText, replay, replayed_clock
from ..record.schema import FAILURES
from .comparison import Comparison
from .session import FunctionSession


def make_test(comparison: Comparison, report_dir: Path | None, quiet: bool) -> Callable[..., None]:
    rows = [(case, name) for case in comparison.points for name in comparison.named]
    sessions = pytest.StashKey[FunctionSession]()

    def start(request: pytest.FixtureRequest) -> FunctionSession:
        if hasattr(request.config, "workerinput"):
            pytest.fail("its rows share one process and one record: run without -n", pytrace=False)
        items: list[Any] = [i for i in request.session.items if getattr(i, "obj", None) is test]
        chosen = [item.callspec.params["point_and_function"] for item in items]
        if request.config.getoption("crosskernel_check_only", False):  # Where the plugin is loaded.
            comparison.check_only = True
        session = FunctionSession(comparison, chosen, report_dir, lambda text: None)
        request.session.addfinalizer(session.close)
        if not quiet:
            request.config.pluginmanager.register(_Summary(session))
        return session

    @pytest.mark.benchmark(timer=replayed_clock)
    @pytest.mark.parametrize("point_and_function", rows, ids="-".join)
    def test(point_and_function: Any, benchmark: Any, request: pytest.FixtureRequest) -> None:
        if sessions not in request.session.stash:
            request.session.stash[sessions] = start(request)
        session = request.session.stash[sessions]
        if session.spoilt_by:
            pytest.skip(f"{session.spoilt_by} spoilt the CUDA context")
        row = session.run_row(session.by_name[point_and_function])
        replay(row, session.run, benchmark)
        benchmark.group = f"{request.node.originalname} {row.case}"
        if row.outcome in FAILURES:
            pytest.fail(f"{row.outcome}: {row.reason}\n{session.details}".strip(), pytrace=False)
        if row.outcome == "unavailable":
            pytest.skip(f"{row.reason} ({row.remedy})" if row.remedy else row.reason)

    return test


class _Summary:
    def __init__(self, session: FunctionSession) -> None:
        self.session = session

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        self.session.summarise(Console(file=(text := TerminalText())))
        terminalreporter.write(text.getvalue())
