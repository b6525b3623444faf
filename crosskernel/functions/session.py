"""The session of `bench`: an ordinary one, in the user's own process."""

import dataclasses
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console

from ..devices import telemetry
from ..harness.options import make_options
from ..harness.planning.plan import PlannedRow
from ..harness.session import Session
from ..harness.workers.pool import target_of
from ..harness.workers.runner import Runner
from ..harness.workers.worker import Failure, InProcess
from ..record.schema import Row, Run
from ..report.terminal import WIDE
from .comparison import Comparison

_SAMPLING_CAP_S = 0.2  # A grid has many rows, and its user is waiting.


class FunctionSession(Session):
    def __init__(
        self,
        comparison: Comparison,
        wanted: Iterable[tuple[str, str]],
        report_dir: Path | None,
        say: Callable[[str], None],
    ) -> None:
        """`wanted` has the name of each row's point, and of its function."""
        options = dataclasses.replace(
            make_options(size="full", report_dir=report_dir, in_process=not comparison.isolate),
            check_only=comparison.check_only,
            sampling_cap_s=_SAMPLING_CAP_S,
        )
        workload, programs = comparison.workload(options.threads), comparison.implementations
        self.by_name = {
            (case, name): PlannedRow(
                workload, workload.cases[case], case, programs[name], options, {}
            )
            for case, name in wanted
        }
        super().__init__(list(self.by_name.values()), options, "", say)
        self.run.command, self.run.over = "crosskernel.bench", tuple(comparison.over or ())
        self.spoilt_by = ""  # The function after which this process cannot use the GPU.

    def run_all(self) -> None:
        for planned in self.planned_rows:
            if not self.spoilt_by:
                self.run_row(planned)

    def run_row(self, planned: PlannedRow) -> Row:
        """Nothing is compiled ahead, since autotuners that ran side by side would choose badly."""
        row, worker = self.measure(planned), self.pool.worker(target_of(planned.program))
        # The harness's advice is for a workload's author.
        advice = "until the workload's `perturb` gives one", "until `inputs` gives random values"
        row = replace(row, warnings=tuple(warning.replace(*advice) for warning in row.warnings))
        if not isinstance(worker, InProcess):
            return self.keep(row)
        if not self.options.in_process:
            warning = "it cannot be imported, so it was not isolated; define it in a module"
            row = replace(row, warnings=(*row.warnings, warning))
        if row.outcome == "error" and worker.is_open:
            try:
                worker.call(Runner.synchronise)
            except Failure:
                self.spoilt_by = row.variant
                ending = "It spoilt the CUDA context, which ended the run; restart Python, and"
                row = replace(row, reason=f"{row.reason}. {ending} pass isolate=True to go past it")
        return self.keep(row)

    def summarise(self, console: Console, last_line: bool = True) -> None:
        if not console.is_terminal:  # A log or a notebook has no width to keep to.
            console.width = WIDE
        super().summarise(console, last_line)

    def faults(self) -> list[str]:
        """The table says what failed."""
        return []

    def _strangers(self) -> bool:
        apart = (w.on_gpu and not isinstance(w, InProcess) for w in self.pool.workers.values())
        return telemetry.process_count() > 1 + sum(apart)


def run_comparison(
    comparison: Comparison, report_dir: Path | None, quiet: bool
) -> tuple[Run, Path]:
    wanted = [(case, name) for case in comparison.points for name in comparison.named]
    shows_progress = not quiet and sys.stderr.isatty()

    def say(text: str) -> None:
        if shows_progress:  # On one line, which the table replaces.
            width = Console(stderr=True).width - 1
            print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)

    session = FunctionSession(comparison, wanted, report_dir, say)
    try:
        session.run_all()
    finally:
        session.close()
        say("")
    if not quiet:
        session.summarise(Console(force_jupyter=False))
    assert session.folder is not None
    return session.run, session.folder
