"""A workload owns a problem: its inputs, its right answer, and the least work that it takes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..record.schema import Check, Exhibit, WorkloadInfo
from ..system.errors import InputError
from .dtypes import DEFAULT
from .implementation import Implementation, Peer
from .problem import Arrays, Case, Problem, Rows, Size, Work
from .settings import Settings, field_names, make_params, positive_integer, require_known

SEED = 0
Shrink = Callable[[Problem[Any], float], Problem[Any]]
Combine = Callable[[Problem[Any], Sequence[tuple[int, Arrays]]], dict[str, np.ndarray]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Workload:
    """`loader.py` says what each field is, under the name that a folder gives it."""

    name: str
    title: str
    pattern: str
    equality: str
    params_type: type[msgspec.Struct]
    cases: Mapping[str, Case]
    oracle: Callable[[Problem[Any]], Arrays]
    check: Callable[[Problem[Any], Arrays, Arrays], Check]
    work: Callable[[Problem[Any]], Work]
    # Asked for only when they are needed, so that one backend's broken file spares the others.
    implementations: Callable[[Collection[str]], list[Implementation]]  # Of those backends.
    peers: Callable[[], tuple[Peer, ...]] = tuple
    read_files: Callable[..., Problem[Any]] | None = None
    answer: Callable[[Problem[Any], Arrays], dict[str, Any]] | None = None
    write: Callable[[Problem[Any], Arrays, Path], None] | None = None
    shrink: Shrink | None = None
    perturb: Callable[[Problem[Any], np.random.Generator], Problem[Any]] | None = None
    exhibits: Callable[[Problem[Any], Arrays], Sequence[Exhibit]] | None = None
    combine: Combine | None = None
    rows: Rows | None = None
    resembles: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    contains: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    benchmark_settings: Settings = field(default_factory=dict)
    ladders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    dtypes: tuple[str, ...] = ()  # If any are listed, cases and `read_files` take `dtype=`.
    folder: Path | None = None  # That it was loaded from, if any.

    @property
    def parameters(self) -> tuple[str, ...]:
        return field_names(self.params_type)

    @property
    def dtype_choices(self) -> tuple[str, ...]:
        """What `--dtype` may ask for, the default first."""
        return self.dtypes or (DEFAULT,)

    def dtype_of(self, case: Case) -> str:
        """The type that a case has unless another is chosen."""
        return case.dtype or self.dtype_choices[0]

    @property
    def definition(self) -> str:
        """Where an error tells its author to look."""
        return str(self.folder / "workload.py") if self.folder else self.name

    def info(self) -> WorkloadInfo:
        return WorkloadInfo(
            name=self.name,
            title=self.title,
            pattern=self.pattern,
            equality=self.equality,
            ladders=self.ladders,
        )

    def lacks(self, function: str) -> InputError:
        return InputError(f'{self.definition} does not define "{function}"')

    def extents(self, case: Case, size: Size) -> list[str]:
        return [key for key in case.sizes[size] if key not in self.parameters]

    def make(
        self, case: Case, size: Size, settings: Settings, seed: int = SEED, dtype: str | None = None
    ) -> Problem[Any]:
        merged = {**self.benchmark_settings, **case.sizes[size], **settings}
        extents = {key: positive_integer(key, merged[key]) for key in self.extents(case, size)}
        params = make_params(self.params_type, merged)
        typed = self._typed(dtype or self.dtype_of(case))
        return case.make(params, np.random.default_rng(seed), **extents, **typed)

    def read(
        self, paths: Sequence[Path], settings: Settings, dtype: str | None = None
    ) -> Problem[Any]:
        if self.read_files is None:
            raise self.lacks("read")
        return self.read_files(paths, make_params(self.params_type, settings), **self._typed(dtype))

    def _typed(self, dtype: str | None) -> dict[str, str | None]:
        require_known(f"{self.name} in the type", [dtype] if dtype else [], self.dtype_choices)
        return {"dtype": dtype} if self.dtypes else {}


def with_variants(found: Sequence[Implementation], names: Collection[str]) -> list[Implementation]:
    """Where a backend has no tuned file, asking for `tuned` gives its simple one, once."""
    tuned = {one.backend for one in found if one.variant == "tuned"}
    return [
        one
        for one in found
        if one.variant in names
        or (one.variant == "simple" and "tuned" in names and one.backend not in tuned)
    ]
