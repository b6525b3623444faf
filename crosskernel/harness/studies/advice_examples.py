"""From what a user's code is like, to the cases that may stand for it, the closest first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...model import dtypes
from ...model.catalogue import argument_for, built_in, find_workload
from ...model.problem import Case
from ...model.settings import require_known
from ...model.workload import Workload
from ...system.errors import InputError
from .axis import growing_extents


@dataclass(frozen=True)
class Example:
    """One case of a workload, in one type."""

    workload: Workload
    case: Case
    dtype: str | None  # None if the workload has no choice of types, and none was asked for.

    @property
    def retyped(self) -> bool:
        return bool(self.workload.dtypes) and self.dtype != self.workload.dtype_of(self.case)

    @property
    def recorded_name(self) -> str:
        """A run gives each other type a case of its own."""
        return f"{self.case.name}-{self.dtype}" if self.retyped else self.case.name

    @property
    def arguments(self) -> str:
        typed = f" --dtype={self.dtype}" if self.retyped else ""
        return f"{argument_for(self.workload)} --case={self.case.name}{typed}"

    @property
    def measure_command(self) -> str:
        verb = "sweep" if growing_extents(self.workload, self.case) else "run"
        return f"crosskernel {verb} {self.arguments}"


def find_examples(like: str, case: str | None, dtype: str | None) -> list[Example]:
    """`like` is a workload, a folder or a pattern. The result is never empty."""
    found = _examples_of(like)
    if case:
        workloads = dict.fromkeys(one.workload for one in found)
        require_known("case", [case], dict.fromkeys(name for w in workloads for name in w.cases))
        found = [_example(workload, case) for workload in workloads if case in workload.cases]
    return _in_type(found, dtype, like) if dtype else found


def patterns() -> dict[str, list[Example]]:
    """A workload that is a pattern comes before those that only contain it."""
    workloads = [find_workload(name) for name in built_in()]
    declared = [(w, w.resembles) for w in workloads] + [(w, w.contains) for w in workloads]
    found: dict[str, list[Example]] = {}
    for workload, by_pattern in declared:
        for pattern, names in by_pattern.items():
            examples = found.setdefault(pattern.replace(" ", "-"), [])
            examples += [_example(workload, name) for name in names]
    return found


def _examples_of(like: str) -> list[Example]:
    if like not in built_in():
        known = patterns()
        if found := known.get(like.replace(" ", "-")):
            return found
        if not Path(like).is_dir():
            require_known("workload or pattern", [like], dict.fromkeys([*known, *built_in()]))
    workload = find_workload(like)
    cases = sorted(workload.cases.values(), key=lambda case: not growing_extents(workload, case))
    return [_example(workload, case.name) for case in cases]


def _example(workload: Workload, name: str) -> Example:
    case = workload.cases[name]
    return Example(workload, case, workload.dtype_of(case) if workload.dtypes else None)


def _in_type(examples: list[Example], dtype: str, like: str) -> list[Example]:
    require_known("dtype", [dtype], dtypes.ALL)
    offered, found = dict[str, None](), list[Example]()
    for group in by_workload(examples):
        workload = group[0].workload
        choices = workload.dtypes or (workload.make(group[0].case, "tiny", {}).dtype,)
        offered |= dict.fromkeys(choices)
        if dtype in choices:
            typed = [replace(one, dtype=dtype) for one in group]
            found += sorted(typed, key=lambda one: one.retyped)
    if not found:
        raise InputError(
            f"--dtype={dtype}: {like} can be measured only in {', '.join(offered)}. For {dtype}, "
            "write your kernel as a workload (crosskernel new), and give `advise` its folder"
        )
    return found


def by_workload(examples: list[Example]) -> Iterator[list[Example]]:
    for workload in dict.fromkeys(one.workload for one in examples):
        yield [one for one in examples if one.workload is workload]
