"""What searches of launch parameters found."""

import math
import statistics

from ....record.schema import FAILURES, CaseInfo, Row, Run, Search
from ....record.search import winner_of
from ...analysis.studies.candidates import compute_s, counting
from ...analysis.studies.series import ratio_with_interval
from ...document import Block, Cell, Column, Finding, Findings, Line, Section, Table
from ...wording import counted, listed, seconds, sentence, times

_COLUMNS = (
    Column("Row", left=True),
    Column("Tried", "of all"),
    Column("Kept", wraps=True),
    Column("Compute", unit="s"),
    Column("Default"),
    Column("Median"),
    Column("Worst"),
)


def search_sections(run: Run) -> list[Section]:
    sections = []
    for case in run.cases:
        key = (case.workload, case.name)
        if own := [search for search in run.searches if (search.workload, search.case) == key]:
            sections.append(_section(run, case, own))
    return sections


def parameters(row: Row) -> str:
    return ", ".join(f"{key}={value}" for key, value in row.tuning.items())


def _section(run: Run, case: CaseInfo, searches: list[Search]) -> Section:
    from ...charts.search import bars_chart, landscape_chart

    blocks: list[Block] = [Findings([_finding(search, _name(run, search)) for search in searches])]
    if lines := [line for search in searches if (line := _line(run, search))]:
        note = (
            "Default, median and worst are compute times over the best one's: what launch "
            "parameters that were not tuned can cost. The last two are among the candidates tried."
        )
        blocks.append(Table("tuning", "What tuning is worth", _COLUMNS, lines, note))
    for search in searches:
        if len(counting(search)) > 1:
            name, colour = _name(run, search), run.backends[search.backend].colour
            blocks += [landscape_chart(search, name), bars_chart(search, case, name, colour)]
    workload = run.workloads.get(case.workload)
    title = f"Tuning {workload.title if workload else case.workload}: {case.name}"
    return Section(title, blocks, subtitle=case.shape, name=f"{case.workload}-{case.name}-tuning")


def _name(run: Run, search: Search) -> str:
    return f"{run.backends[search.backend].title} {search.variant}"


def _finding(search: Search, name: str) -> Finding:
    kept, default, tried = winner_of(search), search.default, len(search.candidates)
    if search.skipped:
        return Finding(name, sentence(f"Not searched: {search.skipped}"), alert=True)
    if kept is None or default is None:
        why = f"its default then failed: {default.reason}" if default else "it was interrupted"
        text = sentence(f"Nothing was kept: after {counted(tried, 'candidate')}, {why}")
        return Finding(name, text, alert=True)
    assert default.compute is not None and kept.compute is not None
    if kept is default:
        text = f"Of {counted(tried, 'candidate')}, none clearly beats the default, "
        text += f"{parameters(default)}."
    else:
        text = (
            f"{parameters(kept)} computes {ratio_with_interval(default.compute, kept.compute)} as "
            f"fast as the default, {parameters(default)}, with both measured afresh."
        )
    text += " Later runs on this device use it." if search.stored else " It was not stored."
    if failed := [row for row in search.candidates if row.outcome in FAILURES]:
        names = listed(f"{parameters(row)} ({row.outcome})" for row in failed)
        text += f" These failed, and did not count: {names}."
    return Finding(name, text, alert=bool(failed))


def _line(run: Run, search: Search) -> Line | None:
    kept, times_s = winner_of(search), [compute_s(row) for row in counting(search)]
    if kept is None or search.default is None or not times_s:
        return None
    ratios = (
        compute_s(search.default) / compute_s(kept),
        statistics.median(times_s) / min(times_s),
        max(times_s) / min(times_s),
    )
    return Line(
        [
            Cell(_name(run, search), colour=run.backends[search.backend].colour),
            Cell(str(len(search.candidates)), str(math.prod(map(len, search.space.values())))),
            parameters(kept),
            Cell(seconds(compute_s(kept)), value=compute_s(kept)),
            *(Cell(times(ratio), value=ratio) for ratio in ratios),
        ]
    )
