"""A run: its rows one after another, saved as they finish, and then its report."""

import contextlib
import dataclasses
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace
from rich.console import Console

from .. import __version__, report
from ..devices import telemetry
from ..model.catalogue import argument_for, find_workload
from ..model.dtypes import DEFAULT
from ..model.implementation import Implementation, Peer
from ..model.problem import shape_class
from ..record.schema import FAILURES, PEER, CaseInfo, Row, Run
from ..record.store import RECORD_NAME, save_run
from ..record.tuning_cache import Key, load_winner
from ..system.errors import InputError, Unavailable
from ..system.threads import usable_cores
from .after_case import after_row
from .coverage import coverage
from .folders import (
    CSV_NAME,
    HTML_NAME,
    claim_folder,
    release_folder,
    require_unused,
    tuning_folder,
)
from .measuring.metrics import with_rates
from .options import Options
from .planning.machine import describe_machine
from .planning.plan import PlannedRow, plan, validate
from .planning.prepared_case import PreparedCase
from .planning.probe_machine import probe_arithmetic, probe_machine
from .provenance import describe_implementation, recorded_runs
from .row import RowMeasurement
from .scaling.distributed import launch
from .workers.compiling import FirstCall, first_calls, has_room
from .workers.pool import Pool, target_of
from .workers.worker import Failure


class Session:
    def __init__(
        self,
        planned_rows: Sequence[PlannedRow],
        options: Options,
        command: str,
        say: Callable[[str], None],
    ) -> None:
        if options.report_dir:
            require_unused(options.report_dir)
        self.planned_rows, self.options, self.say = list(planned_rows), options, say
        profiled = not options.check_only
        self.pool = Pool(
            options.threads,
            options.in_process,
            options.timeout_s,
            profiled=profiled,
            arches=options.arches,
        )
        self.began = time.perf_counter()
        self.run = Run(
            version=__version__,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            command=f"{launch.command_prefix()}{command} {options.arguments()}",
            policy=options.policy(),
            machine=describe_machine(),
        )
        self.folder: Path | None = None
        self.prepared: PreparedCase | None = None
        self.first_calls: dict[tuple[str, str], FirstCall] | None = (
            None  # The prepared case's, by row.
        )
        self.details = ""  # Of the last row's failure.

    def run_all(self) -> None:
        for planned in self.planned_rows:
            self.run_row(planned)
            if self.details:
                self.say(self.details)

    def run_row(self, planned: PlannedRow) -> Row:
        """Raises InputError if the case is bad. Nothing that an implementation does raises."""
        prepared = self.turn_to(planned)
        if self.first_calls is None:
            self.first_calls = self._compile_ahead(prepared)
        self.keep(self.measure_tuned(planned, self.first_calls.get(planned.key)))
        after_row(self, planned)
        return self.run.rows[-1]

    def measure_tuned(
        self, planned: PlannedRow, ahead: FirstCall | None = None, aside: str = ""
    ) -> Row:
        """With the launch parameters that `tune` stored, if any."""
        stored = self._stored_tuning(planned)
        tuned = dataclasses.replace(planned, tuning=stored or planned.tuning)
        return replace(self.measure(tuned, aside=aside, ahead=ahead), searched=bool(stored))

    def measure(
        self,
        planned: PlannedRow,
        brief: bool = False,
        aside: str = "",
        ahead: FirstCall | None = None,
    ) -> Row:
        prepared = self.turn_to(planned)
        count = len(self.planned_rows)
        label = f"[{min(len(self.run.rows) + 1, count)}/{count}] {planned.workload.name}"
        label += f" {prepared.name} {planned.backend} {planned.variant}{aside}"
        worker = self.pool.worker(target_of(planned.program))
        path = self.pool.common_path(planned.options.memory)
        measurement = RowMeasurement(
            planned, prepared, worker, path, lambda text: self.say(f"{label}: {text}"), brief
        )
        row, case = measurement.run(ahead), prepared.info()
        machine = self.run.machine
        if measurement.started:
            machine.versions.update(measurement.started.versions)
        if measurement.started and row.outcome == "ok" and not brief:
            # The least work of the workload's algorithm says nothing of another's rates.
            if not planned.program.other_algorithm:
                tensor_cores = measurement.started.tensor_cores
                worker.let_go()  # A probe needs its memory.
                processor = probe_arithmetic(self.run, self.pool, row, case, tensor_cores)
                row = with_rates(row, case, processor, tensor_cores)
            if row.device == "gpu" and self._strangers():
                row = replace(row, warnings=(*row.warnings, "another process was using the GPU"))
        worker.let_go()
        self.details = measurement.details
        self._describe(planned, case)
        self.say(f"{label}: {_in_brief(row)}")
        return row

    def keep(self, row: Row) -> Row:
        self.run.rows.append(row)
        self.save()
        return row

    def save(self) -> None:
        self.run.complete = len(self.run.rows) == len(self.planned_rows)
        self.run.duration_s = time.perf_counter() - self.began
        assert self.folder is not None
        save_run(self.run, self.folder)

    def winner_key(self, planned: PlannedRow) -> Key:
        assert isinstance(planned.program, Implementation)
        machine, prepared = self.run.machine, self.turn_to(planned)
        worker = self.pool.worker(target_of(planned.program))
        with contextlib.suppress(Unavailable, Failure):
            worker.opened()
        cpu = f"{machine.cpu.name}, {planned.options.threads} threads"
        gpu = machine.gpu.name if machine.gpu and worker.on_gpu else ""
        if gpu and (adapter := worker.opened().adapter):
            gpu += f", {adapter.api}"
        return Key(
            source=planned.program.key,
            source_sha256=planned.program.sources.code_sha256(),
            device=gpu or cpu,
            shape_class=shape_class(prepared.problem),
            dtype=prepared.dtype if planned.workload.dtypes else DEFAULT,
        )

    def close(self) -> None:
        """Stop the workers and write the report, also of a run that was interrupted."""
        # Each step is taken even if one before it fails, from the last that is listed to the first.
        # Temporary files are deleted before the record is saved, in case the disk is full.
        run, folder = self.run, self.folder
        with contextlib.ExitStack() as steps:
            if folder and (run.rows or run.searches):
                steps.callback(lambda: report.write_html(run, folder / HTML_NAME, self._recorded))
                steps.callback(lambda: report.write_csv(run, folder / CSV_NAME))
                steps.callback(save_run, run, folder)
            elif folder:
                steps.callback(release_folder, folder, self.options.report_dir)
            if self.prepared:
                steps.callback(self.prepared.close)
            steps.callback(self.pool.close)

    def summarise(self, console: Console, last_line: bool = True) -> None:
        if self.folder and self.run.rows:
            report.print_summary(self.run, console, self._recorded)
            page, record = self.folder / HTML_NAME, self.folder / RECORD_NAME
            for line in (
                *(f"Failed: {f}" for f in self.faults()),
                f"Report: {page}" if page.exists() else f"Rows that could be saved: {record}",
                *([self.coverage()] if self.options.check_only and last_line else []),
            ):
                console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def coverage(self) -> str:
        return coverage(self.planned_rows, self.run.rows)

    @cached_property
    def _recorded(self) -> list[report.Recorded]:
        workloads = {planned.workload.name: planned.workload for planned in self.planned_rows}
        alone = self.run.sweep or self.run.searches or self.options.check_only
        return [] if self.run.machine.has_cuda or alone else recorded_runs(workloads.values())

    def faults(self) -> list[str]:
        """The reasons for a failing exit status. A peer's failure is never one."""
        rows = [row for row in self.run.rows if row.backend != PEER]
        faults = [
            f"{row.workload} {row.case} {row.backend} {row.variant}: {row.outcome}"
            for row in rows
            if row.outcome in FAILURES
        ]
        for name in self.options.backends:
            own = [row for row in rows if row.backend == name]
            cut_short = not own and len(self.run.rows) < len(self.planned_rows)
            if not cut_short and all(row.outcome == "unavailable" for row in own):
                why = Unavailable(own[0].reason, own[0].remedy) if own else "it has no row here"
                faults.append(f"{name} was asked for, but {why}")
        if self.options.check_only:
            if not any(row.check for row in rows):
                faults.append("no implementation was checked")
        elif not any(row.outcome == "ok" for row in rows):
            faults.append("no implementation was timed")
        return faults

    def turn_to(self, planned: PlannedRow) -> PreparedCase:
        old = self.prepared
        if old and old.workload is planned.workload and old.name == planned.case_name:
            return old
        self.pool.use_threads(planned.options.threads)
        if old:
            old.close()
            self.prepared = None
        # Workers import their libraries while a case is generated. Reading a file is timed.
        if self.folder is None and planned.case:
            self._start_workers()
        self.say(f"{planned.workload.name} {planned.case_name}: preparing the input")
        pictures = not self.run.sweep  # Its report shows none, and they would fill its record.
        self.prepared = PreparedCase(
            planned.workload, planned.case, planned.case_name, planned.options, pictures
        )
        self.first_calls = None
        if self.folder is None:
            self._start_workers()
            self.folder = claim_folder(self.options.report_dir)
            self.save()
            ceilings = "" if self.options.check_only else " and measuring this machine's ceilings"
            self.say(f"starting the backends{ceilings}")
            self.prepared.info()  # It hashes the input, which need not wait for the workers.
            probe_machine(self.run, self.pool, self.planned_rows, self.say)
        return self.prepared

    def _start_workers(self) -> None:
        for planned in self.planned_rows:
            self.pool.worker(target_of(planned.program))

    def _compile_ahead(self, prepared: PreparedCase) -> dict[tuple[str, str], FirstCall]:
        free_bytes = telemetry.free_bytes()
        if self.options.in_process or not has_room(prepared.problem, usable_cores(), free_bytes):
            return {}
        place, rows = (prepared.workload.name, prepared.name), []
        done = {(r.backend, r.variant) for r in self.run.rows if (r.workload, r.case) == place}
        for planned in self.planned_rows:
            waiting = (
                planned.workload.name,
                planned.case_name,
            ) == place and planned.key not in done
            worker = self.pool.workers.get(target_of(planned.program))
            if waiting and worker and worker.on_gpu:
                tuned = dataclasses.replace(
                    planned, tuning=self._stored_tuning(planned) or planned.tuning
                )
                path = self.pool.common_path(planned.options.memory)
                request = RowMeasurement(tuned, prepared, worker, path, self.say).first_request()
                rows.append((planned.key, worker, request))
        if len({worker for _, worker, _ in rows}) < 2:
            return {}
        self.say(f"{' '.join(place)}: compiling")
        return dict(first_calls(rows))

    def _strangers(self) -> bool:
        """Whether others use the GPU. It counts processes, as a container has its own PIDs."""
        own = launch.ranks() or sum(worker.on_gpu for worker in self.pool.workers.values())
        return telemetry.process_count() > own

    def _stored_tuning(self, planned: PlannedRow) -> Mapping[str, int]:
        """The stored launch parameters, unless the user set one: it may not suit the others."""
        program = planned.program
        if (
            planned.tuning
            or isinstance(program, Peer)
            or not (program.tunable and planned.options.tuning)
        ):
            return {}
        winner = load_winner(
            self.winner_key(planned), program.sources.text_sha256(), tuning_folder()
        )
        return winner.tuning if winner else {}

    def _describe(self, planned: PlannedRow, case: CaseInfo) -> None:
        run, program = self.run, planned.program
        others = (c for c in run.cases if (c.workload, c.name) != (case.workload, case.name))
        run.cases = [*others, case]
        run.workloads.setdefault(planned.workload.name, planned.workload.info())
        if isinstance(program, Implementation) and program.key not in run.implementations:
            run.implementations[program.key] = describe_implementation(program)
            run.sources.update(program.sources.texts())


def session_for(names: Sequence[str], options: Options, say: Callable[[str], None]) -> Session:
    """The session of `crosskernel run` on these workloads or folders."""
    found = list({w.folder: w for w in map(find_workload, names)}.values())
    if len({workload.name for workload in found}) < len(found):
        raise InputError("two of these workloads have the same name; rename one's folder")
    validate(found, options)
    planned_rows = [planned for workload in found for planned in plan(workload, options)]
    return Session(
        planned_rows, options, f"crosskernel run {shlex.join(map(argument_for, found))}", say
    )


def _in_brief(row: Row) -> str:
    if row.total is None:
        return f"{row.outcome}: {row.reason}"
    estimate = " (extrapolated)" if row.extrapolated else ""
    return f"ok, {row.total.median_s * 1000:,.2f} ms on the {str(row.device).upper()}{estimate}"
