"""What `run`, `sweep` and `tune` share: their options, and how a run ends."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from ..harness.options import Declared, declared_options, make_options

if TYPE_CHECKING:
    from ..harness.session import Session

Command = Callable[..., None]

ONE_TYPE = "A type, such as bfloat16. By default, the workload's own."


def _parameter(one: Declared, reworded: str | None) -> inspect.Parameter:
    """One of a run's options, as a parameter that typer can read."""
    name, kind = one.flag.name, one.kind
    spelling = f"--{name}/--no-{name}" if one.default is True else f"--{name}"
    option = typer.Option(
        spelling,
        help=reworded or one.flag.help,
        metavar=one.flag.metavar,
        show_default=one.default is True,
    )
    hint: Any = Annotated[(GenericAlias(list, kind) if one.repeats else kind) | None, option]
    default = None if one.repeats else one.default
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(one.parameter, keyword, default=default, annotation=hint)


def with_options(
    without: Collection[str] = (), only: Collection[str] = (), **helps: str
) -> Callable[[Command], Command]:
    """Turn a command's parameter `options` into the options of a run.

    `helps` rewords those that this command takes otherwise.
    """
    declared = (_parameter(one, helps.get(one.parameter)) for one in declared_options())
    shared = [p for p in declared if p.name not in without and p.name in (only or [p.name])]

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
