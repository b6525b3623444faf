"""One page that needs no script and no network."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...record.schema import Exhibit
from ..charts.canvas import inline_svg
from ..document import Document
from .assets import Assets, colour
from .listings import code_lines, concept_index


def page(document: Document, assets: Assets) -> str:
    templates = Environment(
        loader=PackageLoader("crosskernel.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        trim_blocks=True,
    )
    templates.globals.update(
        anchor=assets.stem,
        code_lines=code_lines,
        colour=colour,
        concept_index=concept_index,
        data_uri=_data_uri,
        kind=lambda block: type(block).__name__,
        svg=lambda chart: inline_svg(assets.drawn(chart, "svg").decode()),
    )
    return templates.get_template("report.html").render(document=document)


def _data_uri(exhibit: Exhibit) -> str:
    return f"data:{exhibit.media_type};base64,{b64encode(exhibit.image).decode()}"
