"""From a `Document` to files, a module per format. Writers set text; they add none of their own."""

from collections.abc import Callable

from ..document import Document, Format
from . import html, latex, markdown
from .assets import Assets
from .tabular import table_csv

_WRITERS: dict[Format, Callable[[Document, Assets], dict[str, str]]] = {
    "html": lambda document, assets: {"report.html": html.page(document, assets)},
    "markdown": markdown.files,
    "latex": latex.files,
}


def report_files(document: Document, kind: Format) -> dict[str, bytes]:
    """By path within the report's folder: the report itself first, then its figures and tables."""
    assets = Assets(document, ("svg", "pdf"))
    texts = _WRITERS[kind](document, assets)
    for table in assets.tables:
        texts[f"tables/{assets.stem(table)}.csv"] = table_csv(table)
        texts[f"tables/{assets.stem(table)}.tex"] = latex.table(table)
    return {path: _encoded(text) for path, text in texts.items()} | assets.figures()


def lone_page(document: Document) -> bytes:
    return _encoded(html.page(document, Assets(document, ("svg",))))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
