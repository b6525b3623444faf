"""`crosskernel run`: the benchmark, from any folder."""

from typing import Annotated

import typer

from ..harness.options import Options
from .benchmarking import reporting, say, with_options


@with_options()
def run(
    workloads: Annotated[list[str], typer.Argument(metavar="WORKLOAD", help="Names, or folders.")],
    options: Options,
) -> None:
    """Check and time workloads, and write a report."""
    from ..harness.session import session_for

    session = session_for(workloads, options, say)
    with reporting(session):
        session.run_all()
