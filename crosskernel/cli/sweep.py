"""`crosskernel sweep`: one case over sizes, a parameter or threads."""

import shlex
from typing import Annotated

import typer

from ..harness.options import Options
from ..model.catalogue import argument_for, find_workload
from ..record.anonymity import without_folders
from .benchmarking import ONE_TYPE, reporting, say, with_options

_OVER = (
    "size (the default), threads, or a setting with its values: k=2,8,64 or "
    "rows=1000,2000,...,64000. Repeat it for a grid."
)
_REFINE = "Times to halve each crossover's interval. By default 2, or 0 for sizes that you list."


@with_options(
    without=("check_only", "once"),
    dtype=ONE_TYPE,
    case="A case. By default, the first that has what is swept.",
)
def sweep(
    workload: Annotated[str, typer.Argument(metavar="WORKLOAD", help="A name, or a folder.")],
    options: Options,
    over: Annotated[list[str] | None, typer.Option(metavar="KEY[=VALUES]", help=_OVER)] = None,
    refine: Annotated[int | None, typer.Option(min=0, metavar="N", help=_REFINE)] = None,
) -> None:
    """Time one case at many sizes or settings, and find where each backend starts to win."""
    from ..harness.studies.sweep import Sweeper

    found, over = find_workload(workload), over or ["size"]
    words = [argument_for(found), *(f"--over={without_folders(text)}" for text in over)]
    words += [f"--refine={refine}"] * (refine is not None)
    sweeper = Sweeper(found, options, over, f"crosskernel sweep {shlex.join(words)}", say)
    with reporting(sweeper.session):
        sweeper.run(refine)
