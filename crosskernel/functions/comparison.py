"""The arguments of `bench`, and the workload and implementations that they stand for."""

import itertools
import math
import numbers
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, get_args

import cloudpickle
import msgspec

from ..devices.gpu import find_gpu
from ..model.dtypes import HALVES
from ..model.implementation import Implementation, Program
from ..model.job import Job
from ..model.problem import Case, Problem, Work
from ..model.settings import require_known
from ..model.workload import SEED, Workload
from ..system.errors import InputError
from .arrays import Kind
from .call import FunctionCall
from .devices import backend_for
from .reference import Point, Reference, blamed, make_inputs, name_for
from .source import source_of
from .tolerance import Tolerance

Functions = Mapping[str, Callable[..., Any]] | Sequence[Callable[..., Any]] | Callable[..., Any]
WORKLOAD, REFERENCE = "bench", "reference"
_PRODUCTS = re.compile(r"\.dot\(|mma|\w @ |matmul|mm\(|linear\(|attention\(|einsum\(|conv\dd\(")


@dataclass(frozen=True)
class On:
    kind: Kind
    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def on(kind: Kind, function: Callable[..., Any]) -> On:
    """Have `bench` call a function with the arrays of numpy, torch, cupy, taichi or jax."""
    require_known("kind of array", [kind], get_args(Kind))
    _require_callable("the second argument of `on`", function)
    return On(kind, function.function if isinstance(function, On) else function)


class _NoParams(msgspec.Struct):
    pass


@dataclass
class Comparison:
    functions: Functions
    reference: Callable[..., Any]
    inputs: Callable[..., Any]
    over: Mapping[str, Iterable[Any]] | None = None
    rtol: float | None = None
    atol: float | None = None
    work: Any = None
    backward: bool = False
    isolate: bool = False
    check_only: bool = False

    def __post_init__(self) -> None:
        """It runs none of the user's code, since pytest makes one as it collects."""
        self.named = _named(self.functions) | {REFERENCE: self.reference}
        for name, function in (*self.named.items(), ("inputs", self.inputs)):
            _require_callable(f'"{name}"', function)
        self.points = _points(self.over or {})
        self.tolerance = Tolerance(self.rtol, self.atol)

    def workload(self, threads: int) -> Workload:
        wanted = self._on(self.reference)
        source = source_of(wanted.function)
        reference = Reference(
            wanted.function, wanted.kind, self.inputs, self.backward, threads, source
        )
        return Workload(
            name=WORKLOAD,
            title="Your functions",
            pattern="Forward and backward" if self.backward else "",
            equality=self.tolerance.words,
            params_type=_NoParams,
            cases={
                name: Case(name, "", reference.maker(point), {"full": {}}, default=True)
                for name, point in self.points.items()
            },
            oracle=reference.oracle,
            check=partial(self.tolerance.check, reference.own_answer),
            work=self._work,
            implementations=lambda _: list(self.implementations.values()),
        )

    @cached_property
    def implementations(self) -> dict[str, Implementation]:
        return {name: self._implementation(name, self._on(f)) for name, f in self.named.items()}

    @cached_property
    def _own_kind(self) -> Kind:
        """Of the inputs. Where they mix, host arrays follow those of a GPU's library."""
        point = next(iter(self.points.values()))
        kinds = make_inputs(self.inputs, point, SEED, self.reference)[0].kinds
        order: tuple[Kind, ...] = ("torch", "cupy", "jax", "numpy")
        return next(kind for kind in order if kind in kinds)

    def _on(self, function: Callable[..., Any]) -> On:
        wanted = function if isinstance(function, On) else On(self._own_kind, function)
        if self.backward and wanted.kind != "torch":
            raise InputError(f"backward=True is for torch functions, and one takes {wanted.kind}")
        return wanted

    def _implementation(self, name: str, wanted: On) -> Implementation:
        source = source_of(wanted.function)
        backend = backend_for(source.library or wanted.kind, wanted.kind)
        key = f"{WORKLOAD}/{re.sub(r'[^A-Za-z0-9_-]', lambda c: f'%{ord(c[0]):02X}', name)}"
        multiplies = bool(self.work and _PRODUCTS.search("".join(source.python + source.cuda)))
        program = partial(_program, wanted.kind, source.compiled, multiplies)
        sent = None
        if self.isolate and not source.compiled:
            with suppress(Exception):  # As for a kernel that was defined in a notebook.
                sent = cloudpickle.dumps(wanted.function)
        return Implementation(
            backend=backend.name,
            variant=name,
            key=key,
            about="",
            load=partial(_received, program, sys.path, sent)
            if sent
            else partial(program, wanted.function),
            sources=source.sources(key),
            own_backend=backend,
            in_process=not sent,
            is_baseline=name == REFERENCE,
        )

    def _work(self, problem: Problem[Any]) -> Work:
        with blamed("`work`", point := problem.context["point"]):
            given = self.work(**point) if callable(self.work) else self.work or 0
        if isinstance(given, Work):
            return given
        if not (isinstance(given, numbers.Real) and 0 <= float(given) < math.inf):
            raise InputError(f"`work` gives {given!r}; give a count of operations, or a kit.Work")
        signature = problem.context["signature"]
        read = sum(signature.arrays[name].nbytes for name in problem.inputs)
        changed = sum(signature.arrays[name].nbytes for name in signature.changed)
        returned = sum(b.nbytes for n, b in problem.outputs.items() if n not in signature.changed)
        return Work(read + changed + returned, round(float(given)))


def _program(kind: Kind, compiled: bool, multiplies: bool, function: Callable[..., Any]) -> Program:
    def uses_tensor_cores(job: Job[Any]) -> bool:
        return bool(multiplies and find_gpu() and set(HALVES) & set(job.dtypes.values()))

    make_call = partial(FunctionCall, function, kind, compiled)
    return Program(lambda job: None, uses_tensor_cores=uses_tensor_cores, make_call=make_call)


def _received(program: Callable[..., Program], folders: list[str], sent: bytes) -> Program:
    """In a worker, which must import the function's module from where its user did."""
    sys.path += [folder for folder in folders if folder not in sys.path]
    return program(cloudpickle.loads(sent))


def _named(functions: Functions) -> dict[str, Callable[..., Any]]:
    if isinstance(functions, Mapping):
        pairs = [(str(name), function) for name, function in functions.items()]
    else:
        several = isinstance(functions, Iterable) and not callable(functions)
        given: list[Any] = [*functions] if several else [functions]  # type: ignore[misc]
        inner = [one.function if isinstance(one, On) else one for one in given]
        names = [getattr(one, "__name__", type(one).__name__) for one in inner]
        pairs = list(zip(names, given, strict=True))
    names = [REFERENCE, *(name for name, _ in pairs)]
    if not pairs:
        raise InputError('bench needs a function to compare, as in {"mine": my_function}')
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'two rows would be named "{name}"; name each, as in {{"mine": f}}')
    return dict(pairs)


def _points(over: Mapping[str, Iterable[Any]]) -> dict[str, Point]:
    """By name. A value that is given alone is an axis of one."""
    if not isinstance(over, Mapping):
        raise InputError('`over` must be a dictionary of lists, such as {"n": [1000, 2000]}')
    axes = {
        key: list(v) if isinstance(v, Iterable) and not isinstance(v, str | type) else [v]
        for key, v in over.items()
    }
    for key, values in axes.items():
        if not values:
            raise InputError(f'`over` has no value for "{key}"')
        if len({name_for({key: value}) for value in values}) < len(values):
            raise InputError(f'`over` has two values of "{key}" with one name; give each once')
    points = (dict(zip(axes, one, strict=True)) for one in itertools.product(*axes.values()))
    return {name_for(point): point for point in points}


def _require_callable(what: str, value: object) -> None:
    if not callable(value):
        raise InputError(f"{what} must be a function, and is of type {type(value).__name__}")
