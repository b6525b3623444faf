"""The summary that ends a run: each case's verdict and a table, within 80 columns."""

import unicodedata
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ..core.record import FAILURES, Run
from .document import Finding
from .recorded import Recorded
from .standings import Entry, Standings, all_standings
from .verdict import FASTEST, FASTEST_RESIDENT, verdict
from .wording import EXTRAPOLATED, error_size, marked, seconds, times

WIDTH = 80

_ASCII = {"×": "x", "µ": "u", "≈": "~", "²": "^2", "³": "^3", "·": "*", "−": "-", "–": "-"}
_RECORDED_TOPICS = (FASTEST, FASTEST_RESIDENT, "Transfers decide", "Speed-ups")


def print_summary(run: Run, console: Console, recorded: Sequence[Recorded] = ()) -> None:
    screen = _Screen(console)
    if not run.cases:
        screen.line("The run holds no cases.")
    for standings in all_standings(run):
        screen.heading(f"{standings.title} ({standings.case.shape})")
        screen.findings(verdict(standings))
        if standings.entries:
            screen.line("")
            screen.table(standings)
    for remedy, rows in _remedies(run).items():
        screen.line("")
        screen.line(f"To run {', '.join(rows)}:")
        # Never wrapped, so that it can be pasted.
        console.print(screen.text(f"  {remedy}"), soft_wrap=True)
    for other in recorded:
        for standings in other.standings_beside(run):
            screen.heading(f"Recorded on another machine: {other.hardware}")
            screen.line(f"{standings.title} ({standings.case.shape}), {other.run.started[:10]}")
            screen.findings(f for f in verdict(standings) if f.alert or f.topic in _RECORDED_TOPICS)


def _remedies(run: Run) -> dict[str, dict[str, None]]:
    remedies: dict[str, dict[str, None]] = {}
    for standings in all_standings(run):
        for entry in standings.untimed:
            if entry.row.remedy:
                remedies.setdefault(entry.row.remedy, {})[entry.name] = None
    return remedies


class _Screen:
    def __init__(self, console: Console) -> None:
        self.console = console

    def text(self, words: str, style: str = "") -> Text:
        """Never read as markup or as an escape sequence, and always in the console's encoding."""
        return Text("".join(map(self._printable, words)), style)

    def _printable(self, character: str) -> str:
        if unicodedata.category(character) == "Cc":
            return " "
        try:
            character.encode(self.console.encoding)
        except UnicodeEncodeError:
            return _ASCII.get(character, "?")
        return character

    def show(self, renderable: RenderableType) -> None:
        self.console.print(renderable, width=WIDTH)

    def line(self, words: str, style: str = "") -> None:
        self.show(self.text(words, style))

    def heading(self, words: str) -> None:
        self.line("")
        self.line(words, "bold underline")

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            line = self.text("")
            line += self.text(f"{finding.topic}: ", "bold red" if finding.alert else "bold")
            line += self.text(finding.text)
            # A hanging indent sets the findings apart where there is no bold, as in a log.
            width = max(min(WIDTH, self.console.width) - 2, 1)
            for number, part in enumerate(line.wrap(self.console, width)):
                part.rstrip()
                self.show(Text("  " if number else "") + part)

    def table(self, standings: Standings) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
        # Cells fold: rich would cut them short with an ellipsis that not every console has.
        for heading in ("#", "Row", "Ran on"):
            table.add_column(heading, overflow="fold")
        for heading in ("Total", "Compute", "Speed-up", "Lines", "Error"):
            table.add_column(heading, justify="right", overflow="fold")
        for entry in standings.timed + standings.untimed:
            style = "red" if entry.row.outcome in FAILURES else "" if entry.timed else "dim"
            table.add_row(*(self.text(cell, style) for cell in _cells(entry, standings)))
        self.show(table)
        if legend := _legend(standings):
            self.line(legend, "dim")


def _cells(entry: Entry, standings: Standings) -> list[str]:
    row = entry.row
    speedup = standings.speedup(entry)
    total = compute = ""
    if entry.timed:
        total = marked(seconds(entry.total.median_s), row.extrapolated)
        if entry.compute:
            compute = marked(seconds(entry.compute.median_s), row.extrapolated)
    return [
        "p" if entry.peer else standings.rank_text(entry),
        entry.name,
        entry.place.replace(",", "").replace("threads", "thr").replace("thread", "thr"),
        total or row.outcome,
        compute,
        marked(times(speedup), standings.speedup_extrapolated(entry)) if speedup else "",
        str(entry.sloc) if entry.effort else "",
        error_size(row.check) + ("" if row.check.passed else "!") if row.check else "",
    ]


def _legend(standings: Standings) -> str:
    entries = standings.entries
    marks = {
        "= tied": bool(standings.ties()),
        "p peer, not ranked": any(entry.peer for entry in entries),
        "! check not passed": any(e.row.check and not e.row.check.passed for e in entries),
        f"{EXTRAPOLATED} extrapolated": any(entry.row.extrapolated for entry in standings.timed),
    }
    return "; ".join(mark for mark, used in marks.items() if used)
