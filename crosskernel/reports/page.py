"""`report.html`: one file that needs no network."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.files import replacing
from ..core.memory import format_bytes
from ..core.record import FAILURES, Exhibit, Run
from ..core.statistics import CONFIDENCE, LEAST_RATIO
from . import details, wording
from .document import Chart, Finding
from .recorded import Recorded
from .standings import Entry, Standings, all_standings
from .verdict import verdict


@dataclass(frozen=True)
class _Section:
    anchor: str
    standings: Standings
    findings: list[Finding]
    charts: list[Chart]


def write_html(run: Run, path: Path, recorded: Sequence[Recorded] = ()) -> None:
    # These take about a second to import, which a command that writes no page should not pay.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from .canvas import inline_svg, render
    from .charts import draw_charts
    from .listings import listing_style, listings

    def sections(cases: Sequence[Standings], prefix: str) -> list[_Section]:
        anchored = {f"{prefix}-{number}": case for number, case in enumerate(cases, 1)}
        return [_Section(a, case, verdict(case), draw_charts(case)) for a, case in anchored.items()]

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    templates.globals.update(
        CONFIDENCE=CONFIDENCE,
        FAILURES=FAILURES,
        LEAST_RATIO=LEAST_RATIO,
        data_uri=_data_uri,
        details=details,
        format_bytes=format_bytes,
        listing_style=listing_style,
        listings=listings,
        one_per_source=_one_per_source,
        svg=lambda chart, salt: inline_svg(render(chart, ["svg"], salt)[0].decode()),
        words=wording,
    )
    page = templates.get_template("report.html").render(
        run=run,
        sections=sections(all_standings(run), "case"),
        recorded=[
            (other, sections(cases, f"recorded-{number}"))
            for number, other in enumerate(recorded, 1)
            if (cases := other.standings_beside(run))
        ],
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _data_uri(exhibit: Exhibit) -> str:
    return f"data:{exhibit.media_type};base64,{b64encode(exhibit.image).decode()}"


def _one_per_source(sections: Sequence[_Section]) -> dict[str, Entry]:
    """For each source, a row to name it by: the simple one, where a tuned row reuses it."""
    entries = [entry for section in sections for entry in section.standings.entries]
    found: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.same_as_simple):
        if entry.row.source and entry.effort:
            found.setdefault(entry.row.source, entry)
    return found
