"""The `crosskernel` command, a module per verb."""

import io
import sys

import typer

from .. import __version__
from ..harness.scaling.distributed import launch
from ..harness.stopping import exiting_on_sigterm, refusal_for
from ..harness.workers.worker import Failure
from ..system.errors import BAD_INPUT, InputError, RankFailed
from .advise import advise
from .compare import compare
from .doctor import doctor
from .listing import list_workloads
from .new import new
from .report import report
from .run import run
from .solve import solve
from .sweep import sweep
from .tune import tune
from .verb import Verb

app = typer.Typer(
    help="The same workloads in CUDA, Triton, Taichi, OpenMP and NumPy: checked and timed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _verb in (run, solve, sweep, tune, compare, advise, new, report):
    app.command(cls=Verb)(_verb)
app.command("list", cls=Verb)(list_workloads)
app.command(cls=Verb)(doctor)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"crosskernel {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # Not every console has × and ≈.
    try:
        if launch.is_launched():
            _on_ranks()
        else:
            with exiting_on_sigterm():
                app(prog_name="crosskernel")
    except (Failure, RankFailed) as failure:
        print(f"crosskernel: {failure}", file=sys.stderr)
        sys.exit(1)
    except Exception as error:
        if (message := refusal_for(error)) is None:
            raise
        print(f"crosskernel: {message}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _on_ranks() -> None:
    """Under torchrun, rank 0 runs the command and does all the printing."""
    if sys.argv[1:2] not in (["run"], ["solve"]):
        if launch.rank() == 0:
            raise InputError("under torchrun, the command must be run or solve")
        return
    from ..harness.scaling.distributed import orders

    with orders.joined():
        if launch.rank() == 0:
            app(prog_name="crosskernel")
        else:
            orders.serve()
