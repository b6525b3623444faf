"""The summary that ends a run: a table and a few sentences for each case, within 80 columns."""

import unicodedata
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from ..record.schema import FAILURES, Run
from . import document
from .analysis.brief import in_brief, no_ranking
from .analysis.caveats import caveats
from .analysis.failures import sweep_failures
from .analysis.recorded import Recorded
from .analysis.standings import Entry, Standings, all_standings, paths_differ
from .document import Block, Command, Finding, Findings, Paragraph, Section
from .sections.function_table import functions_table, remarks
from .sections.studies import study_sections
from .wording import EXTRAPOLATED, INTRINSICS_LEGEND, listed, marked, seconds, times

WIDTH, WIDE = 80, 120
_HEADINGS = ("#", "Row", "On", "Total", "Native", "Compute", "Once", "Speed-up", "Lines")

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


def print_summary(run: Run, console: Console, recorded: Sequence[Recorded] = ()) -> None:
    screen = _Screen(console)
    if run.over is not None:
        screen.width = WIDE  # Its table has the user's own names, which should not fold.
        screen.blocks([functions_table(run), remarks(run)])
        return
    studies = study_sections(run)
    if not run.cases:
        screen.line("The run holds no cases.")
    cases = [] if run.sweep else all_standings(run)
    for standings in cases:
        screen.heading(f"{standings.title} ({standings.shape})")
        screen.table(standings)
        for text in in_brief(standings) or [no_ranking(standings)]:
            screen.hanging(screen.text(text))
    if cases:
        screen.line("")
        screen.line(_legend(cases), "dim")
        screen.findings(caveats(cases))
    screen.blocks([*studies, *(sweep_failures(run) if run.sweep else [])])
    for remedy, rows in _remedies(run).items():
        screen.line(f"To run {', '.join(rows)}:")
        # Never wrapped, so that it can be pasted.
        console.print(screen.text(f"  {remedy}"), soft_wrap=True)
    _recorded(screen, run, [] if run.sweep else recorded)


def _recorded(screen: "_Screen", run: Run, recorded: Sequence[Recorded]) -> None:
    machines: dict[str, list[Standings]] = {}
    for other in recorded:
        machines.setdefault(other.hardware, []).extend(other.standings_beside(run))
    for hardware, cases in machines.items():
        if not cases:
            continue
        screen.heading(f"Recorded on another machine: {hardware}")
        screen.findings(Finding(case.title, text) for case in cases for text in in_brief(case)[:1])
        if any(entry.stale for case in cases for entry in case.timed):
            screen.line("Stale: its sources have changed since it was recorded.", _TONES["alert"])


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
            self.hanging(line + self.text(finding.text))

    def hanging(self, line: Text) -> None:
        """A hanging indent sets paragraphs apart where there is no bold, as in a log."""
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
            cells = (
                stacked(c.text, c.detail, "red" if c.bad else "bold" * c.strong) for c in line.cells
            )
            table.add_row(*cells, style="red" if line.tone == "failed" else "")
        self.line("")
        self.line(content.title, "bold")
        self.show(table)
        for note in filter(None, [content.note, *content.footnotes]):
            self.line(note, "dim")

    def table(self, standings: Standings) -> None:
        """Rows that could not run are left to the caveats, which name them once for all cases."""
        checking = standings.run.policy.check_only
        untimed = [e for e in standings.untimed if checking or e.row.outcome in FAILURES]
        lines = {entry: _cells(entry, standings) for entry in standings.timed + untimed}
        headings = [h for h in _HEADINGS if any(cells[h] for cells in lines.values())]
        if all(entry.row.device != "gpu" for entry in standings.timed) and "Compute" in headings:
            headings.remove("Compute")  # On the CPU it is the total.
        table = _plain_table()
        for heading in headings:
            side: JustifyMethod = "left" if heading in _HEADINGS[:3] else "right"
            # Cells fold: rich would cut them short with an ellipsis that not every console has.
            title = "Outcome" if heading == "Total" and not standings.timed else heading
            table.add_column(title, justify=side, overflow="fold")
        for entry, cells in lines.items():
            style = "red" if entry.row.outcome in FAILURES else ""
            table.add_row(*(self.text(cells[heading], style) for heading in headings))
        if lines:
            self.show(table)


def _plain_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)


def _cells(entry: Entry, standings: Standings) -> dict[str, str]:
    row = entry.row
    speedup = standings.speedup(entry)
    total, native, compute = (
        marked(seconds(timing.median_s), row.extrapolated) if timing and entry.timed else ""
        for timing in (row.total, row.total_native, entry.compute)
    )
    if speedup is None or entry is standings.baseline:
        against = "baseline" if speedup else ""
    else:
        against = marked(times(speedup), standings.speedup_extrapolated(entry))
    cells = (
        "p" if entry.peer else "a" if entry.other_algorithm else standings.rank_text(entry),
        entry.name + ("!" if _inexact(entry) else ""),
        _place(entry, standings),
        total or row.outcome,
        native,
        compute,
        seconds(row.once.total_s) if row.once and entry.timed else "",
        against,
        entry.sloc_text if entry.effort else "",
    )
    return dict(zip(_HEADINGS, cells, strict=True))


def _inexact(entry: Entry) -> bool:
    return entry.timed and entry.row.failed_check


def _place(entry: Entry, standings: Standings) -> str:
    """The transfer path is named only where the rows' paths differ."""
    row = entry.row
    if row.streaming or row.distribution or (row.memory and paths_differ(*standings.timed)):
        return entry.place.replace(",", "")
    threads = f"×{row.threads}" if row.device == "cpu" and row.threads else ""
    return (row.device or "").upper() + threads


def _legend(cases: Sequence[Standings]) -> str:
    timed = [entry for case in cases for entry in case.timed]
    paths = listed({e.row.memory: None for e in timed if e.row.memory} or [""])
    marks = {
        "Every ranked row passed its check": any(case.ranked for case in cases),
        f"Total includes {paths} transfers, and Compute none": bool(paths),
        "Native is the total with the library's usual copies": any(
            entry.row.total_native for entry in timed
        ),
        "Once is start-up, loading, compiling and one call": any(e.row.once for e in timed),
        "= tied": any(case.ties() for case in cases),
        "p a library, not ranked": any(entry.peer for entry in timed),
        "a another algorithm, not ranked": any(e.other_algorithm and not e.peer for e in timed),
        INTRINSICS_LEGEND: any(entry.intrinsics for entry in timed),
        "! did not pass the check": any(map(_inexact, timed)),
        f"{EXTRAPOLATED} extrapolated": any(entry.row.extrapolated for entry in timed),
    }
    return "; ".join(mark for mark, used in marks.items() if used)
