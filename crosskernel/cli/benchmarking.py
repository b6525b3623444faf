"""What `run`, `sweep` and `tune` share: their options, and how a run ends."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from ..harness.options import BUDGET_S, HELP, make_options

if TYPE_CHECKING:
    from ..harness.session import Session

Command = Callable[..., None]


def _option(name: str, metavar: str | None = None) -> Any:
    return typer.Option(f"--{name}", help=HELP[name], metavar=metavar, show_default=False)


Stream = Annotated[bool, _option("stream")]
DeviceMemory = Annotated[str | None, _option("device-memory", "SIZE")]


def _declared(
    backend: Annotated[list[str] | None, _option("backend", "NAME")] = None,
    variant: Annotated[list[str] | None, _option("variant", "NAME")] = None,
    case: Annotated[list[str] | None, _option("case", "NAME")] = None,
    size: Annotated[str | None, _option("size", "SIZE")] = None,
    inputs: Annotated[list[Path] | None, _option("input", "FILE")] = None,
    settings: Annotated[list[str] | None, _option("set", "KEY=VALUE")] = None,
    memory: Annotated[str | None, _option("memory", "PATH")] = None,
    stream: Stream = False,
    device_memory: DeviceMemory = None,
    budget_s: Annotated[float, _option("budget", "SECONDS")] = BUDGET_S,
    threads: Annotated[int | None, _option("threads", "N")] = None,
    peers: Annotated[bool, typer.Option(help=HELP["peers"])] = True,
    tuning: Annotated[bool, typer.Option(help=HELP["tuning"])] = True,
    report_dir: Annotated[Path | None, _option("report-dir", "DIR")] = None,
    in_process: Annotated[bool, _option("in-process")] = False,
    timeout_s: Annotated[float | None, _option("worker-timeout", "SECONDS")] = None,
) -> None:
    """Only its signature is used. The names are those of `make_options`."""


def with_options(without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Turn a command's parameter `options` into the options of a run."""
    shared = [p for p in inspect.signature(_declared).parameters.values() if p.name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            asked = {p.name: value for p in shared if (value := given.pop(p.name)) is not None}
            command(options=make_options(**asked), **given)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        vars(wrapper)["__signature__"] = inspect.Signature([*own, *shared])
        wrapper.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
        return wrapper

    return decorate


@contextmanager
def reporting(session: "Session") -> Iterator[None]:
    """Report whatever was finished, however the block ends."""
    try:
        yield
    finally:
        try:
            session.close()
        finally:
            session.summarise(Console())
    raise typer.Exit(1 if session.faults() else 0)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
