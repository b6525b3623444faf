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

from .. import __version__, reports
from ..core.catalogue import argument_for, find_workload
from ..core.errors import InputError, Unavailable
from ..core.implementation import Implementation
from ..core.record import FAILURES, PEER, CaseInfo, Row, Run
from ..core.store import RECORD_NAME, save_run
from ..core.threads import usable_cores
from ..core.winners import Key, load_winner, shape_class
from . import telemetry
from .compiling import FirstCall, first_calls, has_room
from .distributed import launch
from .figures import with_rates
from .folders import (
    CSV_NAME,
    HTML_NAME,
    claim_folder,
    release_folder,
    require_unused,
    tuning_folder,
)
from .machine import describe_machine
from .options import Options
from .plan import Item, plan, validate
from .pool import Pool, target_of
from .provenance import describe_implementation, recorded_runs
from .subject import Subject
from .survey import survey
from .trial import Trial
from .worker import Failure


class Session:
    def __init__(
        self, items: Sequence[Item], options: Options, command: str, say: Callable[[str], None]
    ) -> None:
        if options.report_dir:
            require_unused(options.report_dir)
        self.items, self.options, self.say = list(items), options, say
        self.pool = Pool(options.threads, options.in_process, options.timeout_s, profiled=True)
        self.began = time.perf_counter()
        self.run = Run(
            version=__version__,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            command=f"{launch.command_prefix()}{command} {options.arguments()}",
            policy=options.policy(),
            machine=describe_machine(),
        )
        self.folder: Path | None = None
        self.subject: Subject | None = None
        self.first_calls: dict[tuple[str, str], FirstCall] | None = None  # The subject's, by row.
        self.details = ""  # Of the last row's failure.

    def run_all(self) -> None:
        for item in self.items:
            self.run_item(item)
            if self.details:
                self.say(self.details)

    def run_item(self, item: Item) -> Row:
        """Raises InputError if the case is bad. Nothing that an implementation does raises."""
        subject = self.turn_to(item)
        if self.first_calls is None:
            self.first_calls = self._compile_ahead(subject)
        stored = self._stored_tuning(item)
        tuned = dataclasses.replace(item, tuning=stored or item.tuning)
        row = self.measure(tuned, ahead=self.first_calls.get(item.key))
        return self.keep(replace(row, searched=bool(stored)))

    def measure(
        self, item: Item, brief: bool = False, aside: str = "", ahead: FirstCall | None = None
    ) -> Row:
        subject = self.turn_to(item)
        label = f"[{len(self.run.rows) + 1}/{len(self.items)}] {item.workload.name} {subject.name}"
        label += f" {item.backend} {item.variant}{aside}"
        worker = self.pool.worker(target_of(item.program))
        path = self.pool.common_path(item.options.memory)
        trial = Trial(item, subject, worker, path, lambda text: self.say(f"{label}: {text}"), brief)
        row, case = trial.run(ahead), subject.info()
        machine = self.run.machine
        if trial.started:
            machine.versions.update(trial.started.versions)
        if trial.started and row.outcome == "ok" and not brief:
            processor = machine.gpu if row.device == "gpu" and machine.gpu else machine.cpu
            # The least work of the workload's algorithm says nothing of another's rates.
            if not item.program.other_algorithm:
                row = with_rates(row, case, processor, trial.started.tensor_cores)
            if row.device == "gpu" and self._strangers():
                row = replace(row, warnings=(*row.warnings, "another process was using the GPU"))
        worker.let_go()
        self.details = trial.details
        self._describe(item, case)
        self.say(f"{label}: {_in_brief(row)}")
        return row

    def keep(self, row: Row) -> Row:
        self.run.rows.append(row)
        self.save()
        return row

    def save(self) -> None:
        self.run.complete = len(self.run.rows) == len(self.items)
        self.run.duration_s = time.perf_counter() - self.began
        assert self.folder is not None
        save_run(self.run, self.folder)

    def winner_key(self, item: Item) -> Key:
        assert isinstance(item.program, Implementation)
        machine, subject = self.run.machine, self.turn_to(item)
        worker = self.pool.worker(target_of(item.program))
        with contextlib.suppress(Unavailable, Failure):
            worker.opened()
        cpu = f"{machine.cpu.name}, {item.options.threads} threads"
        return Key(
            source=item.program.key,
            source_sha256=item.program.sha256(),
            device=machine.gpu.name if machine.gpu and worker.on_gpu else cpu,
            shape_class=shape_class(subject.problem),
        )

    def close(self) -> None:
        """Stop the workers and write the report, also of a run that was interrupted."""
        # Each step is taken even if one before it fails, from the last that is listed to the first.
        # Temporary files go before the record, which may need their room on a full disk.
        run, folder = self.run, self.folder
        with contextlib.ExitStack() as steps:
            if folder and (run.rows or run.searches):
                steps.callback(lambda: reports.write_html(run, folder / HTML_NAME, self._recorded))
                steps.callback(lambda: reports.write_csv(run, folder / CSV_NAME))
                steps.callback(save_run, run, folder)
            elif folder:
                steps.callback(release_folder, folder, self.options.report_dir)
            if self.subject:
                steps.callback(self.subject.close)
            steps.callback(self.pool.close)

    def summarise(self, console: Console) -> None:
        if self.folder and self.run.rows:
            reports.print_summary(self.run, console, self._recorded)
            page, record = self.folder / HTML_NAME, self.folder / RECORD_NAME
            for line in (
                *(f"Failed: {f}" for f in self.faults()),
                f"Report: {page}" if page.exists() else f"Rows that could be saved: {record}",
            ):
                console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)

    @cached_property
    def _recorded(self) -> list[reports.Recorded]:
        workloads = {item.workload.folder: item.workload for item in self.items}
        is_study = self.run.sweep or self.run.searches
        return [] if self.run.machine.gpu or is_study else recorded_runs(workloads.values())

    def faults(self) -> list[str]:
        """Why the exit status is not 0. Peers have no say."""
        rows = [row for row in self.run.rows if row.backend != PEER]
        faults = [
            f"{row.workload} {row.case} {row.backend} {row.variant}: {row.outcome}"
            for row in rows
            if row.outcome in FAILURES
        ]
        for name in self.options.backends:
            own = [row for row in rows if row.backend == name]
            cut_short = not own and len(self.run.rows) < len(self.items)
            if not cut_short and all(row.outcome == "unavailable" for row in own):
                why = Unavailable(own[0].reason, own[0].remedy) if own else "it has no row here"
                faults.append(f"{name} was asked for, but {why}")
        if not any(row.outcome == "ok" for row in rows):
            faults.append("no implementation was timed")
        return faults

    def turn_to(self, item: Item) -> Subject:
        old = self.subject
        if old and (old.workload.folder, old.name) == (item.workload.folder, item.case_name):
            return old
        self.pool.use_threads(item.options.threads)
        if old:
            old.close()
            self.subject = None
        if self.folder is None:  # The workers import their libraries while the input is read.
            for each in self.items:
                self.pool.worker(target_of(each.program))
        self.say(f"{item.workload.name} {item.case_name}: preparing the input")
        pictures = not self.run.sweep  # Its report shows none, and they would fill its record.
        self.subject = Subject(item.workload, item.case, item.case_name, item.options, pictures)
        self.first_calls = None
        if self.folder is None:
            self.folder = claim_folder(self.options.report_dir)
            self.save()
            self.say("starting the backends and measuring this machine's ceilings")
            self.subject.info()  # It hashes the input, which need not wait for the workers.
            survey(self.run, self.pool, self.items, self.say)
        return self.subject

    def _compile_ahead(self, subject: Subject) -> dict[tuple[str, str], FirstCall]:
        free_bytes = telemetry.free_bytes()
        if self.options.in_process or not has_room(subject.problem, usable_cores(), free_bytes):
            return {}
        place, rows = (subject.workload.name, subject.name), []
        done = {(r.backend, r.variant) for r in self.run.rows if (r.workload, r.case) == place}
        for item in self.items:
            waiting = (item.workload.name, item.case_name) == place and item.key not in done
            worker = self.pool.workers.get(target_of(item.program))
            if waiting and worker and worker.on_gpu:
                tuned = dataclasses.replace(item, tuning=self._stored_tuning(item) or item.tuning)
                path = self.pool.common_path(item.options.memory)
                task = Trial(tuned, subject, worker, path, self.say).first_task()
                rows.append((item.key, worker, task))
        if len({worker for _, worker, _ in rows}) < 2:
            return {}
        self.say(f"{' '.join(place)}: compiling")
        return dict(first_calls(rows))

    def _strangers(self) -> bool:
        """By count, since a container's process numbers are not the driver's."""
        own = launch.ranks() or sum(worker.on_gpu for worker in self.pool.workers.values())
        return telemetry.process_count() > own

    def _stored_tuning(self, item: Item) -> Mapping[str, int]:
        """A launch parameter that the user set may not suit a winner's others, so it wins whole."""
        tunable = isinstance(item.program, Implementation) and item.program.tunable
        if item.tuning or not (tunable and item.options.tuning):
            return {}
        winner = load_winner(self.winner_key(item), tuning_folder())
        return winner.tuning if winner else {}

    def _describe(self, item: Item, case: CaseInfo) -> None:
        run, program = self.run, item.program
        others = (c for c in run.cases if (c.workload, c.name) != (case.workload, case.name))
        run.cases = [*others, case]
        run.workloads.setdefault(item.workload.name, item.workload.info())
        if isinstance(program, Implementation) and program.key not in run.implementations:
            run.implementations[program.key] = describe_implementation(program)
            run.sources.update(program.sources())


def session_for(names: Sequence[str], options: Options, say: Callable[[str], None]) -> Session:
    """Of `crosskernel run` on these workloads or folders."""
    found = list({w.folder: w for w in map(find_workload, names)}.values())
    if len({workload.name for workload in found}) < len(found):
        raise InputError("two of these workloads have the same name; rename one's folder")
    validate(found, options)
    items = [item for workload in found for item in plan(workload, options)]
    return Session(items, options, f"crosskernel run {shlex.join(map(argument_for, found))}", say)


def _in_brief(row: Row) -> str:
    if row.total is None:
        return f"{row.outcome}: {row.reason}"
    estimate = " (extrapolated)" if row.extrapolated else ""
    return f"ok, {row.total.median_s * 1000:,.2f} ms on the {str(row.device).upper()}{estimate}"
