"""Sources in two columns. Lines are paired in a long table, so that both break across pages."""

from collections.abc import Iterator
from itertools import groupby, zip_longest

from ..document import Implementation, Sources
from .assets import colour
from .listings import CodeLine, Piece, code_lines
from .tex import escape, escape_code, spelt_out

_WIDTH = 73  # The characters that fit half a page in the preamble's \codefont.
_RUN_ON = 8  # The indent of the rest of a longer line.


def side_by_side(sources: Sources) -> Iterator[str]:
    for start in range(0, len(sources.items), 2):
        pair = sources.items[start : start + 2]
        titles = " & ".join(map(_title, pair))
        abouts = " & ".join(_prose(r"\scriptsize", escape(item.about)) for item in pair)
        rows = zip_longest(*map(_rows, pair), fillvalue="")
        yield "\n".join(
            [
                r"{\codefont\begin{longtable}[l]{@{}l@{\hspace{.02\textwidth}}l@{}}",
                rf"{titles} \\ \midrule \endhead",
                rf"{abouts} \\*",
                *(" & ".join(row) + r" \\" for row in rows),
                r"\end{longtable}}",
            ]
        )


def _prose(size: str, text: str) -> str:
    return rf"\parbox[t]{{.49\textwidth}}{{\normalfont{size}\raggedright\strut {text}\strut}}"


def _title(item: Implementation) -> str:
    swatch = rf"\textcolor[HTML]{{{colour(item.colour)}}}{{\rule{{1ex}}{{1ex}}}}"
    return _prose(r"\small\bfseries", f"{swatch}~{escape(item.title)}")


def _rows(item: Implementation) -> Iterator[str]:
    for listing in item.listings:
        yield ""
        yield rf"\code{{}}{{\underline{{\smash{{{escape_code(listing.name[-_WIDTH:])}}}}}}}"
        for line in code_lines(listing):
            yield from _line(line)


def _line(line: CodeLine) -> Iterator[str]:
    parts = _wrapped([(kind, c) for kind, text in line.pieces for c in spelt_out(text)])
    concepts = ", ".join(line.concepts)
    if concepts and len(parts[-1]) + len(concepts) >= _WIDTH:
        parts.append([])
    for index, part in enumerate(parts):
        code = "".join(
            _coloured(kind, escape_code("".join(character for _, character in run)))
            for kind, run in groupby(part, key=lambda pair: pair[0])
        )
        number = "" if index else line.number
        label = escape(concepts) if part is parts[-1] else ""
        arguments = f"{{{number}}}{{{code}}}"
        yield rf"\marked{arguments}{{{label}}}" if concepts else rf"\code{arguments}"


def _wrapped(rest: list[Piece]) -> list[list[Piece]]:
    """Break a line of single characters at blanks, or anywhere if there is none to hand."""
    parts = []
    while len(rest) > _WIDTH:
        end = next((i for i in range(_WIDTH, _WIDTH // 2, -1) if rest[i][1] == " "), _WIDTH)
        parts.append(rest[:end])
        rest = [("", " ")] * _RUN_ON + rest[end:]
    return [*parts, rest]


def _coloured(kind: str, text: str) -> str:
    return rf"\textcolor{{{kind}}}{{{text}}}" if kind else text
