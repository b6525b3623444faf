"""`crosskernel tune`: search the launch parameters that each implementation declares."""

import shlex
from typing import Annotated

import typer

from ..harness.options import Options
from ..model.catalogue import argument_for, find_workload
from .benchmarking import reporting, say, with_options

CANDIDATES = 24


@with_options(
    without=("peers", "tuning", "stream", "device_memory", "check_only", "once", "whole_baseline"),
    variant="simple, tuned, all, or a rung's name. By default, tuned.",
)
def tune(
    workload: Annotated[str, typer.Argument(metavar="WORKLOAD", help="A name, or a folder.")],
    options: Options,
    candidates: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most to try for each implementation.")
    ] = CANDIDATES,
    store: Annotated[bool, typer.Option(help="Keep the winners for later runs.")] = True,
) -> None:
    """Search each backend's launch parameters, and keep the winners for later runs."""
    from ..harness.studies import tuning

    found = find_workload(workload)
    words = [argument_for(found), f"--candidates={candidates}", *["--no-store"] * (not store)]
    session = tuning.tuning_session(found, options, f"crosskernel tune {shlex.join(words)}", say)
    with reporting(session):
        for planned in session.planned_rows:
            tuning.tune(session, planned, candidates, store)
