"""The summary that ends a run: each case's verdict and a table, within 80 columns."""

import unicodedata
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from ..record.schema import FAILURES, Run
from . import document
from .analysis.details import differences
from .analysis.failures import sweep_failures
from .analysis.recorded import Recorded
from .analysis.standings import Entry, Standings, all_standings
from .analysis.verdict import FASTEST, FASTEST_RESIDENT, verdict
from .document import Block, Command, Finding, Findings, Paragraph, Section
from .sections.function_table import functions_table, remarks
from .sections.studies import study_sections
from .wording import EXTRAPOLATED, INTRINSICS_LEGEND, error_size, marked, seconds, sentence, times

WIDTH, WIDE = 80, 120

_ASCII = {
    "×": "x",
    "µ": "u",
    "≈": "~",
    "²": "^2",
    "³": "^3",
    "·": "*",
    "−": "-",
    "–": "-",
    "“": '"',
    "”": '"',
}
_TONES = {"plain": "", "note": "dim", "alert": "bold red"}
_RECORDED_TOPICS = (FASTEST, FASTEST_RESIDENT, "Transfers decide", "Speed-ups")


def print_summary(run: Run, console: Console, recorded: Sequence[Recorded] = ()) -> None:
    screen = _Screen(console)
    if run.over is not None:
        screen.width = WIDE  # Its table has the user's own names, which should not fold.
        screen.blocks([functions_table(run), remarks(run)])
        return
    studies = study_sections(run)
    if not run.cases:
        screen.line("The run holds no cases.")
    for standings in [] if run.sweep else all_standings(run):
        screen.heading(f"{standings.title} ({standings.case.shape})")
        screen.findings(verdict(standings))
        if standings.entries:
            screen.line("")
            screen.table(standings)
    screen.blocks([*studies, *(sweep_failures(run) if run.sweep else [])])
    for remedy, rows in _remedies(run).items():
        screen.line("")
        screen.line(f"To run {', '.join(rows)}:")
        # Never wrapped, so that it can be pasted.
        console.print(screen.text(f"  {remedy}"), soft_wrap=True)
    for other in [] if run.sweep else recorded:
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
        self.console, self.width = console, WIDTH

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
        self.console.print(renderable, width=self.width)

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

    def blocks(self, blocks: Iterable[Block]) -> None:
        """What a terminal can show of a document: its words and tables, less the small print."""
        for block in blocks:
            match block:
                case Section(folded=False):
                    self.heading(block.title + (f" ({block.subtitle})" if block.subtitle else ""))
                    self.blocks(block.blocks)
                case Paragraph():
                    self.line(block.text, _TONES[block.tone])
                case Findings():
                    self.findings(block.items)
                case Command():
                    self.console.print(self.text(f"  {block.text}"), soft_wrap=True)
                case document.Table():
                    self._document_table(block)

    def _document_table(self, content: document.Table) -> None:
        def stacked(text: str, detail: str, style: str = "") -> Text:
            lines = [self.text(text, style), *([self.text(detail, "dim")] if detail else [])]
            return Text("\n").join(lines)

        table = _plain_table()
        for column in content.columns:
            side: JustifyMethod = "left" if column.left or column.wraps else "right"
            table.add_column(stacked(column.heading, column.detail), justify=side, overflow="fold")
        for line in content.lines:
            cells = (stacked(c.text, c.detail, "red" if c.bad else "") for c in line.cells)
            table.add_row(*cells, style="red" if line.tone == "failed" else "")
        self.line("")
        self.line(content.title, "bold")
        self.show(table)
        for note in filter(None, [content.note, *content.footnotes]):
            self.line(note, "dim")

    def table(self, standings: Standings) -> None:
        table = _plain_table()
        # Cells fold: rich would cut them short with an ellipsis that not every console has.
        for heading in ("#", "Row", "Ran on"):
            table.add_column(heading, overflow="fold")
        totals = ["Total", "Native"] if _has_native(standings) else ["Total"]
        for heading in (*totals, "Compute", "Speed-up", "Lines", "Error"):
            table.add_column(heading, justify="right", overflow="fold")
        for entry in standings.timed + standings.untimed:
            style = "red" if entry.row.outcome in FAILURES else "" if entry.timed else "dim"
            table.add_row(*(self.text(cell, style) for cell in _cells(entry, standings)))
        self.show(table)
        if legend := _legend(standings):
            self.line(legend, "dim")
        for entry in standings.timed:
            for text in differences(entry):
                self.line(sentence(f"{entry.name}: {text}"), "dim")


def _plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)


def _has_native(standings: Standings) -> bool:
    return any(entry.row.total_native for entry in standings.timed)


def _cells(entry: Entry, standings: Standings) -> list[str]:
    row = entry.row
    speedup = standings.speedup(entry)
    total, native, compute = (
        marked(seconds(timing.median_s), row.extrapolated) if timing and entry.timed else ""
        for timing in (row.total, row.total_native, entry.compute)
    )
    return [
        "p" if entry.peer else "a" if entry.other_algorithm else standings.rank_text(entry),
        entry.name,
        entry.place.replace(",", "").replace("threads", "thr").replace("thread", "thr"),
        total or row.outcome,
        *([native] if _has_native(standings) else []),
        compute,
        marked(times(speedup), standings.speedup_extrapolated(entry)) if speedup else "",
        entry.sloc_text if entry.effort else "",
        error_size(row.check) + ("" if row.check.passed else "!") if row.check else "",
    ]


def _legend(standings: Standings) -> str:
    entries = standings.entries
    marks = {
        "= tied": bool(standings.ties()),
        "p peer, not ranked": any(entry.peer for entry in entries),
        "a another algorithm, not ranked": any(e.other_algorithm and not e.peer for e in entries),
        INTRINSICS_LEGEND: any(entry.intrinsics for entry in entries),
        "! check not passed": any(e.row.check and not e.row.check.passed for e in entries),
        f"{EXTRAPOLATED} extrapolated": any(entry.row.extrapolated for entry in standings.timed),
        "Native: the total with its library's usual copies, not ranked": _has_native(standings),
    }
    return "; ".join(mark for mark, used in marks.items() if used)
