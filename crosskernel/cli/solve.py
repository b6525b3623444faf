"""`crosskernel solve`: compute once on the user's files, and print the answer."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..harness.options import Options
from ..harness.solving import solve_files
from ..model.catalogue import find_workload
from ..model.settings import parse_settings
from ..system.errors import InputError
from .benchmarking import ONE_TYPE, say, with_options

_SHOWN_VALUES = 200


@with_options(only=("dtype", "taichi_arch", "stream", "device_memory"), dtype=ONE_TYPE)
def solve(
    workload: Annotated[str, typer.Argument(metavar="WORKLOAD")],
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    options: Options,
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
    if output:
        if found.write is None:
            raise found.lacks("write")
        _require_writable(output, [*files, *(Path(str(value)) for value in chosen.values())])
    solution = solve_files(
        found,
        files,
        backend,
        variant,
        chosen,
        options.memory_limit,
        say,
        options.dtype,
        options.arches,
    )
    result = solution.answer
    if output:
        solution.write(output)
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
