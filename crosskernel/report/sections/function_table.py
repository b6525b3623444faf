"""The one table of `crosskernel.bench`, with each function at each point."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

from ...record.schema import FAILURES, Row, Run
from ..analysis.standings import Entry, Standings, all_standings
from ..document import Cell, Column, Finding, Findings, Line, Table
from ..wording import counted, error_size, percent, seconds, sentence, times

_LEAST_COMPILE_S = 0.05  # Less is the cost of the first call's guard bands, or noise.


def varied(run: Run) -> list[str]:
    """The axes that have more than one value."""
    return [axis for axis in run.over or () if len({c.params[axis] for c in run.cases}) > 1]


def functions_table(run: Run) -> Table:
    cases, axes = all_standings(run), varied(run)
    timed = [entry for standings in cases for entry in standings.timed]
    transfers = any(entry.row.memory for entry in timed)
    wanted = {
        "Total": transfers,
        "Kernels": any(entry.row.kernel_s for entry in timed),
        "On": len({entry.row.device for entry in timed}) > 1,
        "Compile": any((entry.compile_s or 0) >= _LEAST_COMPILE_S for entry in timed),
        **dict.fromkeys(("#", "Speed-up", "Copy"), bool(timed)),
    }
    headings = [heading for heading in _CELLS if wanted.get(heading, True)]
    lines = []
    for standings in cases:
        point = " ".join(str(standings.case.params[axis]) for axis in axes)
        for number, entry in enumerate(standings.timed + standings.untimed):
            cells = [_CELLS[heading](entry, standings) for heading in headings]
            where = [Cell(point if number == 0 else "")] * bool(axes)
            tone: Literal["failed", "plain"] = (
                "failed" if entry.row.outcome in FAILURES else "plain"
            )
            lines.append(Line([*where, *cells], tone=tone))
    columns = [Column(" ".join(axes), left=True)] * bool(axes)
    columns += [Column(h, left=h == "Function", unit=_UNITS.get(h, "")) for h in headings]
    fixed = [f"{k}={v}" for c in run.cases[:1] for k, v in c.params.items() if k not in axes]
    on_gpu = run.machine.gpu and any(row.device == "gpu" for row in run.rows)
    device = run.machine.gpu if on_gpu and run.machine.gpu else run.machine.cpu
    title = ", ".join([f"Your functions on {device.name}", *fixed])
    ranks = "the total with transfers" if transfers else "compute"
    note = f"Ranked by {ranks}; = is a tie. Copy: share of a copy's bandwidth."
    return Table("functions", title, columns, lines, note if timed else "")


def remarks(run: Run) -> Findings:
    """What went wrong. A function that is wrong at many points is described at the first."""
    cases, found = all_standings(run), dict[tuple[str, str], list[tuple[str, str]]]()
    for standings in cases:
        for entry in standings.entries:
            for kind, text in _remarks(entry.row):
                found.setdefault((entry.name, kind), []).append((standings.case.name, text))
    findings = []
    for (name, kind), ((point, text), *others) in found.items():
        everywhere = len(others) + 1 == len(cases) and all(text == same for _, same in others)
        more = f" Likewise at {counted(len(others), 'more point')}." if others else ""
        words = sentence(text) if everywhere else f"at {point}, {sentence(text)}{more}"
        findings.append(Finding(name, words, alert=kind.startswith(FAILURES)))
    return Findings(findings)


def _remarks(row: Row) -> Iterator[tuple[str, str]]:
    """Each after what it has in common with its like at other points."""
    if row.outcome == "wrong":
        yield row.outcome, row.reason
    elif row.outcome != "ok" and not (row.outcome == "checked" and row.device):
        remedy = f" ({row.remedy})" if row.remedy.removeprefix("export ") not in row.reason else ""
        yield row.outcome + re.sub(r"\d", "", row.reason), row.reason + remedy
    if row.is_baseline and row.check and not row.check.passed:
        yield "inexact", f"it fails the check itself, yet is the baseline: {row.check.detail}"
    elif row.check and row.check.passed and row.check.detail:
        words = "it gives the reference's answer in this type, which is not the float64 answer"
        yield "inexact", f"{words}: {row.check.detail}"
    yield from ((re.sub(r"\d", "", warning), warning) for warning in row.warnings)


def _time(time_s: float | None) -> Cell:
    return Cell(seconds(time_s), value=time_s) if time_s else Cell()


def _compute(entry: Entry, _: Standings) -> Cell:
    if entry.timed and entry.compute:
        return _time(entry.compute.median_s)
    return Cell(entry.row.outcome, bad=entry.row.outcome in FAILURES)


def _ratio(value: float | None, words: Callable[[float], str]) -> Cell:
    return Cell(words(value), value=value) if value else Cell()


def _compile(entry: Entry, _: Standings) -> Cell:
    compile_s = entry.compile_s or 0
    return _ratio(compile_s * (compile_s >= _LEAST_COMPILE_S), "{:.2f} s".format)


_UNITS = {"Total": "s", "Compute": "s", "Kernels": "s", "Compile": "s"}
_CELLS: dict[str, Callable[[Entry, Standings], Cell]] = {
    "Function": lambda e, s: Cell(e.name),
    "#": lambda e, s: Cell(s.rank_text(e)),
    "On": lambda e, s: Cell((e.row.device or "").upper()),
    "Total": lambda e, s: _time(e.total.median_s if e.timed else None),
    "Compute": _compute,
    "Kernels": lambda e, s: _time(e.row.kernel_s),
    "Speed-up": lambda e, s: _ratio(s.speedup(e), times),
    "Copy": lambda e, s: _ratio(e.row.copy_share, percent),
    "Compile": _compile,
    "Lines": lambda e, s: Cell(f"{e.sloc:,}" if e.effort and e.sloc else ""),
    "Error": lambda e, s: Cell(error_size(e.row.check) if e.row.check else ""),
}
