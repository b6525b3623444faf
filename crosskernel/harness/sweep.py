"""One case at many values of one or more settings. Each point is a case of an ordinary run."""

import dataclasses
import itertools
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from ..backends import find_backends
from ..core.errors import InputError
from ..core.implementation import Peer
from ..core.problem import Case
from ..core.record import Point, Row, Setting, Sweep
from ..core.workload import Workload
from ..reports.studies.crossover import crossovers
from ..reports.studies.series import RowKey, slices_of
from .anonymity import without_folder
from .axis import SIZE, THREADS, growing_extents, make_axes
from .options import Options
from .plan import Item, chosen_cases, plan, validate
from .session import Session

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
        self.session.items += [
            dataclasses.replace(item, case_name=name)
            for item in plan(self.workload, self._options_at(place))
            if item.key in only or not only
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
        while waiting := session.items[len(session.run.rows) :]:
            item = waiting[0]
            if not self._is_refused(item):
                self._drop_repeats(session.run_item(item), item)
                if session.details:
                    session.say(session.details)

    def _is_refused(self, item: Item) -> bool:
        """A size that nobody asked for is left out, unless it is the case's own."""
        try:
            self.session.turn_to(item)
        except InputError as refusal:
            place = zip(self.axes, self.places[item.case_name], strict=True)
            unasked = any(axis.chosen_here and value != axis.values[-1] for axis, value in place)
            if not unasked or self.session.subject:  # With one, the input was not what failed.
                raise
            self.session.say(f"{item.case_name} is left out: {refusal}")
            self._drop(lambda other: other.case_name == item.case_name)
            self._set_points([p for p in self.sweep.points if p.case != item.case_name])
            return True
        return False

    def _drop_repeats(self, row: Row, item: Item) -> None:
        """Leave out the points that would only repeat this row."""
        held = self.places[item.case_name][1:]
        if row.outcome in ("checked", "compiled"):
            self._drop(lambda other: other.key == item.key)
        elif self.along.over == THREADS and (row.device != "cpu" or _is_serial(item)):
            self._drop(lambda o: o.key == item.key and self.places[o.case_name][1:] == held)
        else:
            return
        self.session.save()

    def _drop(self, unwanted: Callable[[Item], bool]) -> None:
        items, done = self.session.items, len(self.session.run.rows)
        items[done:] = itertools.filterfalse(unwanted, items[done:])

    def _halve_crossovers(self) -> None:
        """A new point needs only the baseline and the rows that cross there."""
        rows_at = dict[Place, set[RowKey]]()
        for curves in slices_of(self.session.run):
            held = self.places[curves.sweep.points[0].case][1:]
            for crossover in crossovers(curves):
                if crossover.last_short and crossover.first_win and curves.baseline:
                    size = self.along.between(crossover.last_short, crossover.first_win)
                    keys = rows_at.setdefault((size, *held), {curves.baseline.key})
                    keys.add(crossover.curve.key)
        for place, keys in rows_at.items():
            self._add(place, keys)


def _is_serial(item: Item) -> bool:
    """By declaration. A row that happened to use one thread here may use more elsewhere."""
    if isinstance(item.program, Peer):
        return item.program.serial
    return item.program.key.endswith("_simple") and find_backends()[item.backend].simple_is_serial


def _one_case(workload: Workload, options: Options, over: Sequence[str]) -> Case | None:
    """Unasked, the first case that has the most of what is swept."""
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
