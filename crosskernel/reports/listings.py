"""The implementations' sources, highlighted, with the lines that show each hardware concept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.c_like import CudaLexer
from pygments.lexers.python import PythonLexer

from ..core.record import ImplementationInfo, Run


@dataclass(frozen=True)
class Listing:
    name: str
    html: str
    concepts: dict[str, str]  # Lines by concept: "4–6, 9".


def listings(run: Run, implementation: ImplementationInfo) -> list[Listing]:
    return [
        _listing(name, run.sources[name], implementation)
        for name in implementation.files
        if name in run.sources
    ]


def listing_style() -> str:
    return "\n".join(HtmlFormatter(style="xcode").get_token_style_defs(".code"))


def line_ranges(lines: Sequence[int]) -> str:
    runs = [
        [line for _, line in run]
        for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _listing(name: str, text: str, implementation: ImplementationInfo) -> Listing:
    concepts = [concept for concept in implementation.effort.concepts if concept.file == name]
    # Leading blank lines are kept, or the concepts' line numbers would be off.
    lexer = (PythonLexer if name.endswith(".py") else CudaLexer)(stripnl=False)
    formatter = HtmlFormatter(
        cssclass="code",
        linenos="inline",
        hl_lines=[line for concept in concepts for line in concept.lines],
    )
    return Listing(
        name,
        highlight(text, lexer, formatter),
        {concept.name: line_ranges(concept.lines) for concept in concepts},
    )
