"""The contract of a workload: it owns the problem.

Its folder's `workload.py` defines:

    TITLE, PATTERN, EQUALITY            its name, its kind of computation, and its check, in words
    Params                              a msgspec.Struct with defaults: what `--set` may change
    CASES                               Case objects; the first is the default
    oracle(problem)                     the expected arrays, in plain float64
    check(problem, outputs, expected)   a Check
    work(problem)                       a Work

and may define:

    read(paths, params)                 a Problem from users' files
    answer(problem, outputs)            what `solve` prints, as JSON values
    write(problem, outputs, path)       what `solve --output` writes
    shrink(problem, fraction)           about that much of the work, for rows over the budget
    perturb(problem, rng)               the same shapes and parameters with another answer: the
                                        second input. Without it, a case takes another seed
    exhibits(problem, outputs)          pictures for the report
    ROWS                                a Rows, which lets it be streamed and distributed
    combine(problem, parts)             outputs from each rank's (first row, outputs), where they
                                        are neither rows nor the same on every rank
    RESEMBLES                           for `advise`: the case that stands for each pattern
    BENCHMARK                           settings that differ from `Params` when timing
    LADDERS                             by backend: variants, each building on the last
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import numpy as np

from .errors import InputError
from .implementation import Implementation, Peer, describe
from .modules import blaming, defined_in, import_file
from .places import folders_of
from .problem import Case, Problem, Rows, Size
from .record import WorkloadInfo
from .settings import Settings, field_names, make_params, positive_integer

DEFINITION = "workload.py"
SEED = 0
_REQUIRED = ("TITLE", "PATTERN", "EQUALITY", "Params", "CASES", "oracle", "check", "work")


@dataclass(frozen=True)
class Workload:
    folder: Path
    module: ModuleType

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for case in self.module.CASES}

    @property
    def parameters(self) -> tuple[str, ...]:
        return field_names(self.module.Params)

    @property
    def benchmark_settings(self) -> Settings:
        return getattr(self.module, "BENCHMARK", {})

    @property
    def rows(self) -> Rows | None:
        return getattr(self.module, "ROWS", None)

    def info(self) -> WorkloadInfo:
        return WorkloadInfo(
            name=self.name,
            title=self.module.TITLE,
            pattern=self.module.PATTERN,
            equality=self.module.EQUALITY,
            ladders=getattr(self.module, "LADDERS", {}),
        )

    def defines(self, name: str) -> bool:
        return hasattr(self.module, name)

    def require(self, name: str) -> Any:
        return defined_in(self.module, name, str(self.folder / DEFINITION))

    def extents(self, case: Case, size: Size) -> list[str]:
        return [key for key in case.sizes[size] if key not in self.parameters]

    def make(self, case: Case, size: Size, settings: Settings, seed: int = SEED) -> Problem[Any]:
        merged = {**self.benchmark_settings, **case.sizes[size], **settings}
        extents = {key: positive_integer(key, merged[key]) for key in self.extents(case, size)}
        params = make_params(self.module.Params, merged)
        with blaming(self.folder):
            return case.make(params, np.random.default_rng(seed), **extents)

    def read(self, paths: Sequence[Path], settings: Settings) -> Problem[Any]:
        params = make_params(self.module.Params, settings)
        with blaming(self.folder):
            problem: Problem[Any] = self.require("read")(paths, params)
        return problem

    def implementations(self, backends: Collection[str]) -> list[Implementation]:
        """In the backends' order. Within one: its ladder, or simple first and tuned last."""
        ladders = self.info().ladders
        found = []
        for backend in backends:
            paths = (p for f in folders_of(backend, self.folder) for p in f.glob(f"{backend}_*.py"))
            variants = {one.variant: one for one in (describe(p, self.folder) for p in paths)}
            rungs = sorted(variants.keys() - {"tuned"})
            order = dict.fromkeys([*ladders.get(backend, ["simple"]), *rungs, "tuned"])
            found += [variants[variant] for variant in order if variant in variants]
        return found

    def peers(self) -> tuple[Peer, ...]:
        path = self.folder / "peers.py"
        return tuple(defined_in(import_file(path), "PEERS", str(path))) if path.is_file() else ()


def with_variants(found: Sequence[Implementation], names: Collection[str]) -> list[Implementation]:
    """Where a backend has no tuned file, asking for `tuned` gives its simple one, once."""
    tuned = {one.backend for one in found if one.variant == "tuned"}
    return [
        one
        for one in found
        if one.variant in names
        or (one.variant == "simple" and "tuned" in names and one.backend not in tuned)
    ]


def load_workload(folder: Path) -> Workload:
    folder = folder.resolve()
    workload = Workload(folder, import_file(folder / DEFINITION))
    for name in _REQUIRED:
        workload.require(name)
    for case in workload.cases.values():
        for size in get_args(Size):
            if size not in case.sizes:
                raise InputError(
                    f'{folder / DEFINITION}: the case "{case.name}" has no size "{size}"'
                )
    return workload
