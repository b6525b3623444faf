"""The pytest plugin. A test that takes the fixture `row` is run once per case and implementation.

It is loaded by `harness.py` or a `conftest.py`, not by an entry point, so other projects' tests
never meet it.
"""

import argparse
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.session import PerformanceRegression
from rich.console import Console

from ..model.loader import DEFINITION, load_workload
from ..model.settings import require_once
from ..model.workload import Workload
from ..record.schema import FAILURES, PEER
from ..system.errors import BAD_INPUT, InputError
from .options import Options, declared_options, make_options
from .planning.plan import PlannedRow, plan, validate
from .replay import TerminalText, replay, replayed_clock
from .session import Session
from .stopping import TERMINATED, Terminated, refusal_for, unwinding_on_sigterm


@dataclass
class State:
    options: Options | None = None
    workloads: dict[Path, Workload] = field(default_factory=dict)
    refusal: InputError | None = None
    session: Session | None = None
    tests: pytest.Session | None = None  # Once they have finished.
    signals: list[Terminated] = field(default_factory=list)
    unsaved: str = ""  # Why its files could not be written.


_STATE = pytest.StashKey[State]()


@dataclass(frozen=True)
class PendingRow:
    session: Session
    planned: PlannedRow

    def run(self, benchmark: Any) -> None:
        """Check and time the row. pytest-benchmark sees its samples only if it was right."""
        __tracebackhide__ = True
        try:
            row = self.session.run_row(self.planned)
        except Exception as error:
            if (message := refusal_for(error)) is None:
                raise
            pytest.exit(message, BAD_INPUT)
        replay(row, self.session.run, benchmark)
        message = f"{row.outcome}: {row.reason}"
        if row.outcome in FAILURES and row.backend != PEER:
            pytest.fail(f"{message}\n{self.session.details}".strip(), pytrace=False)
        if row.outcome != ("checked" if self.session.options.check_only else "ok"):
            pytest.skip(f"{message} ({row.remedy})" if row.remedy else message)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("crosskernel")
    for one in declared_options():
        how: dict[str, Any] = {
            "type": one.kind,
            "metavar": one.flag.metavar,
            "default": one.default,
        }
        if one.repeats:
            how |= {"action": "append", "default": []}
        elif one.kind is bool:
            action = argparse.BooleanOptionalAction if one.default else "store_true"
            how = {"action": action, "default": one.default}
        dest = f"crosskernel_{one.parameter}"
        group.addoption(f"--{one.flag.name}", dest=dest, help=one.flag.help, **how)


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_STATE] = State()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    folder = metafunc.definition.path.parent
    if "row" not in metafunc.fixturenames or not (folder / DEFINITION).is_file():
        return
    state, items = metafunc.config.stash[_STATE], []
    try:
        state.options = state.options or _options(metafunc.config)
        state.workloads[folder] = load_workload(folder)
        items = plan(state.workloads[folder], state.options)
    except InputError as error:
        state.refusal = error
    mark = pytest.mark.benchmark(timer=replayed_clock)
    params = [
        pytest.param(i, id=f"{i.case_name}-{i.backend}-{i.variant}", marks=mark) for i in items
    ]
    metafunc.parametrize("row", params, indirect=True)


def pytest_collection_finish(session: pytest.Session) -> None:
    config = session.config
    state = config.stash[_STATE]
    try:
        if state.refusal:
            raise state.refusal
        if state.options is None:
            return
        validate(list(state.workloads.values()), state.options)
        items = [planned for test in session.items if (planned := _planned_row_of(test))]
        if items and not config.option.collectonly and not hasattr(config, "workerinput"):
            names = dict.fromkeys(_argument(planned.workload, config) for planned in items)
            command = f"pytest --benchmark-only {' '.join(names)}"
            state.session = Session(items, state.options, command, lambda text: _say(config, text))
            handler = ExitStack()
            state.signals = handler.enter_context(unwinding_on_sigterm())
            config.add_cleanup(handler.close)
    except InputError as error:
        pytest.exit(str(error), BAD_INPUT)


@pytest.fixture
def row(request: pytest.FixtureRequest) -> PendingRow:
    session = request.config.stash[_STATE].session
    if session is None:
        pytest.fail("rows timed side by side would slow each other: run without -n", pytrace=False)
    return PendingRow(session, request.param)


@pytest.hookimpl(wrapper=True)
def pytest_report_teststatus(report: Any, config: pytest.Config) -> Generator[None, Any, Any]:
    category, letter, word = yield
    # Each row has a line of progress, which a letter would only break up.
    return category, "" if config.stash[_STATE].session else letter, word


def pytest_sessionfinish(session: pytest.Session) -> None:
    state = session.config.stash[_STATE]
    state.tests = session
    if running := state.session:
        try:
            running.close()
        except Terminated as signal:
            state.unsaved = str(signal)
        except Exception as error:
            if (message := refusal_for(error)) is None:
                raise
            if session.exitstatus != BAD_INPUT:  # Otherwise pytest has said why it stopped.
                state.unsaved, session.exitstatus = message, BAD_INPUT
        if state.signals:
            session.exitstatus = TERMINATED
        elif session.exitstatus == pytest.ExitCode.OK and running.faults():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> Iterator[None]:
    state = config.stash[_STATE]
    try:
        yield  # After pytest-benchmark's own table.
    except PerformanceRegression:  # It has listed the rows, and raises only to fail the run.
        if state.tests and state.tests.exitstatus == pytest.ExitCode.OK:
            state.tests.exitstatus = pytest.ExitCode.TESTS_FAILED
        _summarise(state, terminalreporter)
        terminalreporter.write_line("Failed: slower than --benchmark-compare-fail allows", red=True)
    except pytest.UsageError:  # There was no saved run to compare with.
        _summarise(state, terminalreporter)
        raise
    else:
        _summarise(state, terminalreporter)


def pytest_unconfigure(config: pytest.Config) -> None:
    """With --check-only, the very last line says which rows did not run."""
    session = config.stash.get(_STATE, State()).session
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal and session and session.options.check_only:
        terminal.write_line(session.coverage())


def _summarise(state: State, terminal: Any) -> None:
    if state.session and state.session.run.rows:
        writer, text = terminal.config.get_terminal_writer(), TerminalText()
        state.session.summarise(
            Console(file=text, width=writer.fullwidth, force_terminal=writer.hasmarkup),
            last_line=False,
        )
        terminal.write_sep("=", "crosskernel")
        terminal.write(text.getvalue())
    if state.unsaved:
        terminal.write_line(f"crosskernel: {state.unsaved}", red=True)


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_machine_info(config: pytest.Config, machine_info: Any) -> None:
    machine_info["node"] = ""  # The host's name.


def _options(config: pytest.Config) -> Options:
    declared = declared_options()
    # Only those that were typed, since overriding `addopts` is pytest's own custom.
    typed = Counter(str(word).partition("=")[0] for word in config.invocation_params.args)
    single = [f"--{one.flag.name}" for one in declared if not (one.repeats or one.kind is bool)]
    require_once({option: typed[option] for option in single})
    names = (one.parameter for one in declared)
    return make_options(**{name: config.getoption(f"crosskernel_{name}") for name in names})


def _planned_row_of(test: pytest.Item) -> PlannedRow | None:
    value = test.callspec.params.get("row") if hasattr(test, "callspec") else None
    return value if isinstance(value, PlannedRow) else None


def _argument(workload: Workload, config: pytest.Config) -> str:
    if workload.folder and config.rootpath in workload.folder.parents:
        return workload.folder.relative_to(config.rootpath).as_posix()
    return workload.name


def _say(config: pytest.Config, text: str) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    capture = config.pluginmanager.get_plugin("capturemanager")
    if terminal and capture:
        with capture.global_and_fixture_disabled():
            if config.get_terminal_writer().width_of_current_line:
                terminal.write("\n")
            terminal.write(f"{text}\n", flush=True)
