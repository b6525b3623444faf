"""`crosskernel run`: the benchmark, from any folder."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from ..core.catalogue import WORKLOADS, find_workload
from ..core.errors import InputError
from ..harness.options import BUDGET_S, HELP, make_options
from ..harness.plan import plan, validate


def _option(name: str, metavar: str | None = None) -> Any:
    return typer.Option(f"--{name}", help=HELP[name], metavar=metavar, show_default=False)


def run(
    workloads: Annotated[list[str], typer.Argument(metavar="WORKLOAD", help="Names, or folders.")],
    backend: Annotated[list[str] | None, _option("backend", "NAME")] = None,
    variant: Annotated[list[str] | None, _option("variant", "NAME")] = None,
    case: Annotated[list[str] | None, _option("case", "NAME")] = None,
    size: Annotated[str | None, _option("size", "SIZE")] = None,
    inputs: Annotated[list[Path] | None, _option("input", "FILE")] = None,
    settings: Annotated[list[str] | None, _option("set", "KEY=VALUE")] = None,
    memory: Annotated[str | None, _option("memory", "PATH")] = None,
    budget: Annotated[float, _option("budget", "SECONDS")] = BUDGET_S,
    threads: Annotated[int | None, _option("threads", "N")] = None,
    peers: Annotated[bool, typer.Option(help=HELP["peers"])] = True,
    report_dir: Annotated[Path | None, _option("report-dir", "DIR")] = None,
    in_process: Annotated[bool, _option("in-process")] = False,
    worker_timeout: Annotated[float | None, _option("worker-timeout", "SECONDS")] = None,
) -> None:
    """Check and time workloads, and write a report."""
    from ..harness.session import Session

    options = make_options(
        backend=backend or (),
        variant=variant or (),
        case=case or (),
        size=size,
        inputs=inputs or (),
        settings=settings or (),
        memory=memory,
        budget_s=budget,
        threads=threads,
        peers=peers,
        report_dir=report_dir,
        in_process=in_process,
        timeout_s=worker_timeout,
    )
    found = list({w.folder: w for w in map(find_workload, workloads)}.values())
    if len({workload.name for workload in found}) < len(found):
        raise InputError("two of these workloads have the same name; rename one's folder")
    validate(found, options)
    items = [item for workload in found for item in plan(workload, options)]
    names = " ".join(w.name if w.folder.parent == WORKLOADS else f"./{w.name}" for w in found)
    session = Session(items, options, f"crosskernel run {names}", _say)
    try:
        for item in items:
            session.run_item(item)
            if session.details:
                _say(session.details)
    finally:
        session.close()
        session.summarise(Console())
    raise typer.Exit(1 if session.faults() else 0)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
