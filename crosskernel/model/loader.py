"""Making a Workload from a folder, and an Implementation from each of its files.

The folder's `workload.py` defines:

    TITLE, PATTERN, EQUALITY            its name, its kind of computation, and its check, in words
    Params                              a msgspec.Struct with defaults: what `--set` may change
    CASES                               Case objects; the first is the default
    oracle(problem)                     the expected arrays, in plain float64
    check(problem, outputs, expected)   a Check
    work(problem)                       a Work

and may define:

    DTYPES                              the types that `--dtype` may choose, the default first,
                                        unless a Case has a `dtype` of its own. Its cases and `read`
                                        then take `dtype=`, which for `read` is None unless one was
                                        chosen. Without it, every input of floats must be float32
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
    RESEMBLES                           for `advise`: the case, or cases, that stand for a pattern
    CONTAINS                            likewise, for a pattern that is only a part of its work
    BENCHMARK                           settings that differ from `Params` when timing
    LADDERS                             by backend: variants, each building on the last
"""

import ast
import dataclasses
from collections.abc import Callable, Collection, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from ..system.errors import InputError
from ..system.modules import blaming, defined_in, import_file
from ..system.places import folders_of
from .dtypes import DEFAULT, is_float, name_of
from .implementation import Implementation, Peer, Program
from .problem import Problem, Size
from .sources import literal, parse, portable_name, read_sources
from .workload import Workload

DEFINITION = "workload.py"


def load_workload(folder: Path) -> Workload:
    folder = folder.resolve()
    module = import_file(folder / DEFINITION)
    call = partial(_call if hasattr(module, "DTYPES") else _call_in_float32, folder)

    def required(name: str) -> Any:
        return defined_in(module, name, str(folder / DEFINITION))

    def function(name: str, needed: bool = False) -> Any:
        found = required(name) if needed else getattr(module, name, None)
        return found and partial(call, name, found)

    def cases_by_pattern(name: str) -> dict[str, tuple[str, ...]]:
        found = getattr(module, name, {})
        return {key: (one,) if isinstance(one, str) else tuple(one) for key, one in found.items()}

    ladders, cases = getattr(module, "LADDERS", {}), {}
    dtypes = _type_names(getattr(module, "DTYPES", ()), folder / DEFINITION)
    for case in required("CASES"):
        for size in get_args(Size):
            if size not in case.sizes:
                raise InputError(
                    f'{folder / DEFINITION}: the case "{case.name}" has no size "{size}"'
                )
        make = partial(call, f"the case {case.name}", case.make)
        (dtype,) = _type_names([case.dtype], folder / DEFINITION) if case.dtype else (None,)
        if dtype and dtype not in (dtypes or [DEFAULT]):
            raise InputError(
                f'{folder / DEFINITION}: the case "{case.name}" has the type {dtype}; '
                "list that in DTYPES"
            )
        cases[case.name] = dataclasses.replace(case, make=make, dtype=dtype)
    return Workload(
        name=folder.name,
        title=required("TITLE"),
        pattern=required("PATTERN"),
        equality=required("EQUALITY"),
        params_type=required("Params"),
        cases=cases,
        oracle=function("oracle", needed=True),
        check=function("check", needed=True),
        work=function("work", needed=True),
        implementations=partial(_implementations, folder, ladders),
        peers=partial(_peers, folder / "peers.py"),
        read_files=function("read"),
        answer=function("answer"),
        write=function("write"),
        shrink=function("shrink"),
        perturb=function("perturb"),
        exhibits=function("exhibits"),
        combine=function("combine"),
        rows=getattr(module, "ROWS", None),
        resembles=cases_by_pattern("RESEMBLES"),
        contains=cases_by_pattern("CONTAINS"),
        benchmark_settings=getattr(module, "BENCHMARK", {}),
        ladders=ladders,
        dtypes=dtypes,
        folder=folder,
    )


def load_implementation(path: Path, home: Path) -> Implementation:
    """`home` is its workload's folder, whose files it may import even if it lies elsewhere.

    The file is only parsed here. It is imported in a worker, where its backend is open.
    """
    backend, variant = path.stem.split("_", 1)
    tree = parse(path)
    return Implementation(
        backend=backend,
        variant=variant,
        key=f"{path.parent.name}/{path.stem}",
        about=" ".join((ast.get_docstring(tree) or "").split("\n\n")[0].split()),
        load=partial(_program, path, home),
        sources=read_sources(path, home),
        tunable=literal(path, "TUNABLE") or {},
        dtypes=_type_names(literal(path, "DTYPES") or (), path),
        gpu_only=bool(literal(path, "GPU_ONLY")),
        other_algorithm=literal(path, "OTHER_ALGORITHM") or "",
        forced_difference=literal(path, "FORCED_DIFFERENCE") or "",
    )


def _type_names(listed: Any, path: Path) -> tuple[str, ...]:
    try:
        return tuple(map(name_of, [listed] if isinstance(listed, str) else listed))
    except TypeError:
        raise InputError(
            f'{path}: {listed!r} does not list types; write them as "float32" or "bfloat16"'
        ) from None


def _call(folder: Path, name: str, function: Callable[..., Any], /, *args: Any, **more: Any) -> Any:
    """Call a workload's function, and report any exception with its file and line."""
    with blaming(folder):
        result = function(*args, **more)
    if result is None and name != "write":
        raise InputError(f'{folder / DEFINITION}: "{name}" returns nothing')
    return result


def _call_in_float32(folder: Path, name: str, /, *args: Any, **more: Any) -> Any:
    """Kernels that were written for float32 could misread any other floats, so refuse those."""
    result = _call(folder, name, *args, **more)
    for key, array in result.inputs.items() if isinstance(result, Problem) else ():
        if is_float(array.dtype) and array.dtype != DEFAULT:
            raise InputError(
                f'{folder / DEFINITION}: "{name}" gives the input "{key}" as {array.dtype}, and '
                "inputs keep their types; write kit.Problem(kit.narrowed(inputs), ...) for "
                "float32, or list the workload's types in DTYPES"
            )
    return result


def _implementations(
    folder: Path, ladders: Mapping[str, tuple[str, ...]], backends: Collection[str]
) -> list[Implementation]:
    """In the backends' order. Within one: its ladder, or simple first and tuned last."""
    found = []
    for backend in backends:
        paths = (p for f in folders_of(backend, folder) for p in f.glob(f"{backend}_*.py"))
        variants = {one.variant: one for one in (load_implementation(p, folder) for p in paths)}
        rungs = sorted(variants.keys() - {"tuned"})
        order = dict.fromkeys([*ladders.get(backend, ["simple"]), *rungs, "tuned"])
        found += [variants[variant] for variant in order if variant in variants]
    return found


def _peers(path: Path) -> tuple[Peer, ...]:
    return tuple(defined_in(import_file(path), "PEERS", str(path))) if path.is_file() else ()


def _program(path: Path, home: Path) -> Program:
    module = import_file(path, home)
    defined_in(module, "run", f"{path.parent.name}/{path.name}")
    program, portable = _functions_of(module), portable_name(path)
    if not (path.parent / portable).is_file():
        return program
    name = f"{module.__package__}.parts.{Path(portable).stem}"
    return dataclasses.replace(
        program,
        unused_files=lambda job: (*program.unused_files(job), portable),
        load_portable=lambda: _functions_of(import_module(name)),
    )


def _functions_of(module: ModuleType) -> Program:
    names = (field.name for field in dataclasses.fields(Program))
    return Program(**{name: getattr(module, name) for name in names if hasattr(module, name)})
