"""`crosskernel solve`: compute once on the user's files, and print the answer."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..backends import find_backends
from ..core.catalogue import find_workload
from ..core.errors import InputError
from ..core.settings import parse_settings, require_known
from ..harness.pool import Pool
from ..harness.solving import candidates, solve_with_best
from .benchmarking import say

_SHOWN_VALUES = 200


def solve(
    workload: Annotated[str, typer.Argument(metavar="WORKLOAD")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the best that runs here.")
    ] = None,
    variant: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the best that runs here.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter. May be repeated."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole result here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compute once on your files and print the answer."""
    found, chosen = find_workload(workload), parse_settings(settings or ())
    require_known("backend", [backend] if backend is not None else [], find_backends())
    choices = candidates(found, backend, variant)
    tunable = [key for one in choices for key in one.tunable]
    require_known("setting", chosen, dict.fromkeys([*found.parameters, *tunable]))
    answer, write = found.require("answer"), found.require("write") if output else None
    if output:
        _require_writable(output, [*files, *(Path(str(value)) for value in chosen.values())])
    problem = found.read(files, chosen)
    for note in problem.notes:
        say(note)
    with Pool(cold_caches=False, timeout_s=None) as pool:
        solution = solve_with_best(pool, found, problem, choices, chosen, say)
    result = {
        **answer(problem, solution.outputs),
        "backend": solution.implementation.backend,
        "variant": solution.implementation.variant,
        "device": solution.device,
    }
    if output and write:
        try:
            write(problem, solution.outputs, output)
        except OSError as error:
            raise InputError(f"{output}: {error.strerror}") from None
    print(json.dumps(result) if as_json else _in_lines(result))


def _require_writable(output: Path, inputs: list[Path]) -> None:
    if output.is_dir() or not output.resolve().parent.is_dir():
        raise InputError(f"--output {output}: expected a file in an existing folder")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"--output {output} is also an input, and would be destroyed")


def _in_lines(result: dict[str, Any]) -> str:
    lines = []
    for key, value in result.items():
        if isinstance(value, list):
            value = np.array2string(
                np.asarray(value), 100, 6, prefix=f"{key}: ", threshold=_SHOWN_VALUES
            )
        lines.append(f"{key}: {value:.9g}" if isinstance(value, float) else f"{key}: {value}")
    return "\n".join(lines)
