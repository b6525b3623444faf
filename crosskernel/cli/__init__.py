"""The `crosskernel` command, a module per verb."""

import io
import sys

import typer

from .. import __version__
from ..core.errors import BAD_INPUT, InputError, RankFailed, Unavailable
from ..harness.distributed import launch
from ..harness.worker import Failure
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

app = typer.Typer(
    help="The same workloads in CUDA, Triton, Taichi and NumPy: checked, timed and compared.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(run)
app.command()(solve)
app.command()(sweep)
app.command()(tune)
app.command()(compare)
app.command()(advise)
app.command()(new)
app.command()(report)
app.command("list")(list_workloads)
app.command()(doctor)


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
            app(prog_name="crosskernel")
    except (InputError, Unavailable) as error:
        print(f"crosskernel: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except (Failure, RankFailed) as failure:
        print(f"crosskernel: {failure}", file=sys.stderr)
        sys.exit(1)


def _on_ranks() -> None:
    """Under torchrun, rank 0 runs the command and does all the printing."""
    if sys.argv[1:2] not in (["run"], ["solve"]):
        if launch.rank() == 0:
            raise InputError("under torchrun, the command must be run or solve")
        return
    from ..harness.distributed import orders

    with orders.joined():
        if launch.rank() == 0:
            app(prog_name="crosskernel")
        else:
            orders.serve()
