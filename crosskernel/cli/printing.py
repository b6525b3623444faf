"""Tables for the terminal, in which users' text stays text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from ..report.wording import printable


def plain_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def table(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> Table:
    """Names in the first column, and figures in the rest."""
    made = Table(box=box.SIMPLE_HEAD)
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="right" if index else "left", no_wrap=bool(index))
    for line in lines:
        made.add_row(*map(printable, line))
    return made
