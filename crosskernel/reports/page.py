"""`report.html`: one file that needs no network."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..core.files import replacing
from ..core.record import Run
from .recorded import Recorded
from .standings import all_standings
from .verdict import verdict


def write_html(run: Run, path: Path, recorded: Sequence[Recorded] = ()) -> None:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(cases=all_standings(run), verdict=verdict)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
