"""One case at many values of one setting. Each point is a case of an ordinary run."""

import dataclasses
from collections.abc import Callable, Collection

from msgspec.structs import replace

from ..core.errors import InputError
from ..core.problem import Case
from ..core.record import Point, Row, Setting, Sweep
from ..core.workload import Workload
from ..reports.studies.crossover import crossovers
from ..reports.studies.series import RowKey, curves_of
from .anonymity import without_folder
from .axis import SIZE, THREADS, growing_extents, make_axis
from .options import Options
from .plan import Item, chosen_cases, plan, validate
from .session import Session

REFINEMENTS = 2  # Each halves a crossover's interval, on a logarithmic scale.


class Sweeper:
    def __init__(
        self,
        workload: Workload,
        options: Options,
        over: str,
        command: str,
        say: Callable[[str], None],
    ) -> None:
        validate([workload], options)
        case = _one_case(workload, options, over)
        self.workload, self.axis = workload, make_axis(over, workload, case, options)
        self.options = dataclasses.replace(options, cases=(case.name,) if case else ())
        first = self.axis.options_at(self.axis.values[0], self.options)
        validate([workload], first)
        self.session = Session(
            [], dataclasses.replace(options, threads=first.threads), command, say
        )
        self.sweep = Sweep(
            workload=workload.name,
            case=plan(workload, first)[0].case_name,
            over=self.axis.over,
            is_size=bool(self.axis.extents),
            points=(),
        )
        for value in self.axis.values:
            self._add(value)

    def run(self, refinements: int | None = None) -> None:
        self._run_waiting()
        if refinements is None:
            refinements = REFINEMENTS if self.axis.chosen_here else 0
        for _ in range(refinements if self.sweep.is_size else 0):
            self._halve_crossovers()
            self._run_waiting()

    def _add(self, value: Setting, only: Collection[RowKey] = ()) -> None:
        point = Point(without_folder(value), "")
        point = replace(point, case=f"{self.sweep.case} {self.axis.over}={point.value}")
        if point not in self.sweep.points:
            items = plan(self.workload, self.axis.options_at(value, self.options))
            self.session.items += [
                dataclasses.replace(item, case_name=point.case)
                for item in items
                if item.key in only or not only
            ]
            self._set_points([*self.sweep.points, point])

    def _set_points(self, points: list[Point]) -> None:
        if not any(isinstance(point.value, str) for point in points):
            points.sort(key=lambda point: point.value or 0)
        self.sweep = self.session.run.sweep = replace(self.sweep, points=tuple(points))

    def _run_waiting(self) -> None:
        session = self.session
        while waiting := session.items[len(session.run.rows) :]:
            item = waiting[0]
            if self._is_refused(item):
                continue
            if self._is_constant(session.run_item(item), item):
                self._drop(key=item.key)
                session.save()
            if session.details:
                session.say(session.details)

    def _is_refused(self, item: Item) -> bool:
        try:
            self.session.turn_to(item)
        except InputError as refusal:
            if not self.axis.chosen_here or item.case_name == self.sweep.points[-1].case:
                raise
            self.session.say(f"{item.case_name} is left out: {refusal}")
            self._drop(case_name=item.case_name)
            self._set_points([p for p in self.sweep.points if p.case != item.case_name])
            return True
        return False

    def _is_constant(self, row: Row, item: Item) -> bool:
        """Whether other points would only repeat this row."""
        if self.axis.over == THREADS:
            return row.outcome == "unavailable" or row.threads != item.options.threads
        return row.outcome in ("checked", "compiled")

    def _drop(self, key: RowKey | None = None, case_name: str | None = None) -> None:
        items, done = self.session.items, len(self.session.run.rows)
        items[done:] = [i for i in items[done:] if i.key != key and i.case_name != case_name]

    def _halve_crossovers(self) -> None:
        """A new point needs only the baseline and the rows that cross there."""
        curves, rows_at = curves_of(self.session.run), dict[int, set[RowKey]]()
        for crossover in crossovers(curves):
            if crossover.last_short and crossover.first_win and curves.baseline:
                size = self.axis.between(crossover.last_short, crossover.first_win)
                rows_at.setdefault(size, {curves.baseline.key}).add(crossover.curve.key)
        for size, keys in rows_at.items():
            self._add(size, keys)


def _one_case(workload: Workload, options: Options, over: str) -> Case | None:
    """Unasked, the first case that has what is swept."""
    if options.inputs:
        return None
    cases = chosen_cases(workload, options)
    if options.cases:
        if len(cases) > 1:
            raise InputError("a sweep takes one --case; make a sweep for each")
        return cases[0]
    key = over.partition("=")[0].strip()
    for case in (*cases, *workload.cases.values()):
        if growing_extents(workload, case) if key == SIZE else key in case.sizes[options.size]:
            return case
    return cases[0]
