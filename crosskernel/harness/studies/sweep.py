"""One case at many values of one or more settings. Each point is a case of an ordinary run."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from ...model.backend_catalogue import find_backends
from ...model.implementation import Peer
from ...model.problem import Case
from ...model.workload import Workload
from ...record.anonymity import without_folder
from ...record.schema import Point, Row, Setting, Sweep
from ...report.analysis.studies.crossover import crossovers
from ...report.analysis.studies.series import RowKey, slices_of
from ...system.errors import InputError
from ..options import ALL, Options
from ..planning.plan import PlannedRow, chosen_cases, plan, validate
from ..session import Session
from .axis import SIZE, THREADS, growing_extents, make_axes

REFINEMENTS = 2  # Each halves a crossover's interval, on a logarithmic scale.

Place = tuple[Setting, ...]  # A value for each axis. All but the first choose a grid's slice.


class Sweeper:
    def __init__(
        self,
        workload: Workload,
        options: Options,
        over: Sequence[str],
        command: str,
        say: Callable[[str], None],
    ) -> None:
        validate([workload], options)
        if len(options.dtypes) > 1 or ALL in options.dtypes:
            raise InputError("a sweep takes one --dtype; make a sweep for each")
        case = _one_case(workload, options, over)
        self.workload, self.axes = workload, make_axes(over, workload, case, options)
        self.options = dataclasses.replace(options, cases=(case.name,) if case else ())
        self.along, *others = self.axes
        self.slices = list(itertools.product(*(axis.values for axis in others)))
        self.places: dict[str, Place] = {}  # By the name of the point's case.
        first = self._options_at((self.along.values[0], *self.slices[0]))
        validate([workload], first)
        self.session = Session(
            [], dataclasses.replace(options, threads=first.threads), command, say
        )
        self.sweep = Sweep(
            workload=workload.name,
            case=plan(workload, first)[0].case_name,
            over=self.along.over,
            is_size=bool(self.along.extents and not others),
            slices_are_sizes=bool(self.along.extents and others),
            points=(),
        )
        for held, value in itertools.product(self.slices, self.along.values):
            self._add((value, *held))

    def run(self, refinements: int | None = None) -> None:
        self._run_waiting()
        if refinements is None:
            refinements = REFINEMENTS if self.along.chosen_here else 0
        for _ in range(refinements if self.along.extents else 0):
            self._halve_crossovers()
            self._run_waiting()

    def _options_at(self, place: Place) -> Options:
        options = self.options
        for axis, value in zip(self.axes, place, strict=True):
            options = axis.options_at(value, options)
        return options

    def _add(self, place: Place, only: Collection[RowKey] = ()) -> None:
        values = {a.over: without_folder(v) for a, v in zip(self.axes, place, strict=True)}
        name = " ".join([self.sweep.case, *(f"{key}={value}" for key, value in values.items())])
        if name in self.places:
            if self.places[name] != place:
                raise InputError(f"two files would both be recorded as {name}; rename one")
            return
        self.places[name] = place
        self.session.planned_rows += [
            dataclasses.replace(planned, case_name=name)
            for planned in plan(self.workload, self._options_at(place))
            if planned.key in only or not only
        ]
        value = values.pop(self.along.over)
        self._set_points([*self.sweep.points, Point(value, name, values, refined=bool(only))])

    def _set_points(self, points: list[Point]) -> None:
        if not any(isinstance(point.value, str) for point in points):
            points.sort(key=lambda point: point.value or 0)
        points.sort(key=lambda point: self.slices.index(self.places[point.case][1:]))
        self.sweep = self.session.run.sweep = replace(self.sweep, points=tuple(points))

    def _run_waiting(self) -> None:
        session = self.session
        while waiting := session.planned_rows[len(session.run.rows) :]:
            planned = waiting[0]
            if not self._is_refused(planned):
                self._drop_repeats(session.run_row(planned), planned)
                if session.details:
                    session.say(session.details)

    def _is_refused(self, planned: PlannedRow) -> bool:
        """A size that nobody asked for is left out, unless it is the case's own."""
        try:
            self.session.turn_to(planned)
        except InputError as refusal:
            place = zip(self.axes, self.places[planned.case_name], strict=True)
            unasked = any(axis.chosen_here and value != axis.values[-1] for axis, value in place)
            if not unasked or self.session.prepared:  # With one, the input was not what failed.
                raise
            self.session.say(f"{planned.case_name} is left out: {refusal}")
            self._drop(lambda other: other.case_name == planned.case_name)
            self._set_points([p for p in self.sweep.points if p.case != planned.case_name])
            return True
        return False

    def _drop_repeats(self, row: Row, planned: PlannedRow) -> None:
        """Leave out the points that would only repeat this row."""
        held = self.places[planned.case_name][1:]
        if row.outcome in ("checked", "compiled"):
            self._drop(lambda other: other.key == planned.key)
        elif self.along.over == THREADS and (row.device != "cpu" or _is_serial(planned)):
            self._drop(lambda o: o.key == planned.key and self.places[o.case_name][1:] == held)
        else:
            return
        self.session.save()

    def _drop(self, unwanted: Callable[[PlannedRow], bool]) -> None:
        planned_rows, done = self.session.planned_rows, len(self.session.run.rows)
        planned_rows[done:] = itertools.filterfalse(unwanted, planned_rows[done:])

    def _halve_crossovers(self) -> None:
        """A new point needs only the baselines and the rows that cross there."""
        rows_at = dict[Place, set[RowKey]]()
        for curves in slices_of(self.session.run):
            held = self.places[curves.sweep.points[0].case][1:]
            for crossover in crossovers(curves):
                if crossover.last_short and crossover.first_win and curves.baseline:
                    size = self.along.between(crossover.last_short, crossover.first_win)
                    keys = rows_at.setdefault((size, *held), set())
                    bases = (sample.entry.row for sample in curves.baseline.samples)
                    keys |= {crossover.curve.key, *((row.backend, row.variant) for row in bases)}
        for place, keys in rows_at.items():
            self._add(place, keys)


def _is_serial(planned: PlannedRow) -> bool:
    """Whether it is declared serial. A row that used one thread here may use more elsewhere."""
    if isinstance(planned.program, Peer):
        return planned.program.serial
    return (
        planned.program.key.endswith("_simple")
        and find_backends()[planned.backend].simple_is_serial
    )


def _one_case(workload: Workload, options: Options, over: Sequence[str]) -> Case | None:
    """The case to sweep: by default, the first that has the most of the swept settings."""
    if options.inputs:
        return None
    cases = chosen_cases(workload, options)
    if options.cases:
        if len(cases) > 1:
            raise InputError("a sweep takes one --case; make a sweep for each")
        return cases[0]

    def has(case: Case, key: str) -> bool:
        return bool(growing_extents(workload, case)) if key == SIZE else key in case.sizes[size]

    size, keys = options.size, [text.partition("=")[0].strip() for text in over]
    return max((*cases, *workload.cases.values()), key=lambda c: sum(has(c, key) for key in keys))
