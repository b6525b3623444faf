"""An article for pdflatex, and tables that can be put into any other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files as package_files
from textwrap import shorten

from ..document import (
    Block,
    Cell,
    Chart,
    Column,
    Command,
    Document,
    Findings,
    Line,
    Paragraph,
    Pictures,
    Section,
    Sources,
    Table,
)
from ..wording import sentence
from .assets import Assets, colour
from .latex_sources import side_by_side
from .tex import escape, escape_code

_HEADINGS = ("section", "subsection", "subsubsection")
_TONES = {"plain": "", "note": r"\small\color{muted}", "alert": r"\color{alert}"}
# A table is a box, which cannot break across pages. So a long one is set as several.
_MOST_TEXT_LINES = 48
_RUN_ON = r"\vspace{-\intextsep}{\scriptsize\raggedright\parskip=1pt "
_REMARK_CHARACTERS = 900  # Room for a message, but not for a compiler's log.
_HEADING_CHARACTERS = 12
_HEADING_LINE = 70  # In characters. A longer heading has its subtitle on a line of its own.
_PICTURES_ACROSS = 3
_FEW_COLUMNS = 7
# What a heading needs under it: a few lines, or a table or a chart, which cannot break.
_TEXT_ROOM_MM = 30
_LINE_MM = 3.5  # Of a table.


def files(document: Document, assets: Assets) -> dict[str, str]:
    """An appendix is a file of its own, so that one line leaves it out."""
    preamble = package_files("crosskernel.report").joinpath("templates/preamble.tex")
    parts = [
        preamble.read_text(encoding="utf-8"),
        r"\begin{document}",
        rf"{{\LARGE\bfseries\raggedright {escape(document.title)}\par}}",
        rf"{{\color{{muted}}{escape(document.lead)} Made by {escape(document.byline)}.\par}}",
        r"\tableofcontents\clearpage" * any(section.appendix for section in document.sections),
    ]
    appendices: dict[str, str] = {}
    for section in document.sections:
        text = "\n\n".join(_section(section, 0, assets, document.listed_as(section)))
        if section.appendix:
            parts.append("" if appendices else r"\clearpage\appendix")
            appendices[f"{assets.stem(section)}.tex"] = text + "\n"
            text = rf"\input{{{assets.stem(section)}}}"
        parts.append(text)
    return {"report.tex": "\n\n".join([*parts, "\\end{document}\n"])} | appendices


def _section(section: Section, level: int, assets: Assets, listed_as: str) -> Iterator[str]:
    yield _heading(section, level, listed_as)
    for block in section.blocks:
        yield from _block(block, level + 1, assets)


def _block(block: Block, level: int, assets: Assets) -> Iterator[str]:
    match block:
        case Section():
            yield from _section(block, level, assets, block.title)
        case Paragraph():
            text = escape(block.text)
            yield rf"{{{_TONES[block.tone]}{text}\par}}" if _TONES[block.tone] else text
        case Findings() if block.items:
            yield _findings(block)
        case Command():
            lines = "\\par\n".join(map(_command, block.text.split("\n")))
            yield rf"{{\small\ttfamily\raggedright {lines}\par}}"
        case Table():
            yield table(block, f"tab:{assets.stem(block)}")
        case Chart():
            yield _chart(block, assets.stem(block))
        case Pictures():
            yield from _pictures(block, assets)
        case Sources():
            yield from side_by_side(block)


def _heading(section: Section, level: int, listed_as: str) -> str:
    # A bookmark cannot hold what escapes set, so it has the title's plain part.
    plain = "".join(c for c in listed_as if c.isascii() and (c.isalnum() or c in " ,.:()-"))
    title = rf"\texorpdfstring{{{escape(listed_as)}}}{{{plain}}}"
    full = escape(section.title)
    if section.subtitle:
        full += r"\\" if len(section.title + section.subtitle) > _HEADING_LINE else r"\quad"
        full += rf"{{\normalfont\normalsize\color{{muted}}{escape(section.subtitle)}}}"
    room = rf"\room{{{_TEXT_ROOM_MM + sum(map(_box_mm, section.blocks[:1])):.0f}mm}}"
    return rf"{room}\{_HEADINGS[min(level, 2)]}[{{{title}}}]{{\raggedright {full}}}"


def _box_mm(block: Block) -> float:
    if isinstance(block, Table):
        return _LINE_MM * min(sum(map(_height, block.lines)), _MOST_TEXT_LINES)
    return block.height_pt / 4 if isinstance(block, Chart) else 0


def _findings(findings: Findings) -> str:
    items = "\n".join(
        rf"\finding{{{_alert(escape(item.topic), item.alert)}}}{{{escape(item.text)}}}"
        for item in findings.items
    )
    size = r"\footnotesize" if findings.quiet else ""
    return f"\\begin{{findings}}{size}\n{items}\n\\end{{findings}}"


def _alert(text: str, alert: bool) -> str:
    return rf"\textcolor{{alert}}{{{text}}}" if alert else text


def _command(line: str) -> str:
    words = (
        r"\allowbreak{}".join(map(escape_code, word)) if len(word) > 40 else escape_code(word)
        for word in line.split(" ")
    )
    return r"\hangindent=2em " + " ".join(words)


def _chart(chart: Chart, stem: str) -> str:
    return rf"""\begin{{figure}}
\begin{{minipage}}[c]{{.62\linewidth}}
\includegraphics[width=\linewidth,height=.85\textheight,keepaspectratio]{{figures/{stem}.pdf}}
\end{{minipage}}\hfill
\begin{{minipage}}[c]{{.35\linewidth}}
\caption{{{escape(sentence(chart.title))}}}\label{{fig:{stem}}}
\footnotesize\raggedright\color{{muted}}{escape(chart.note)}
\end{{minipage}}
\end{{figure}}"""


def _pictures(pictures: Pictures, assets: Assets) -> Iterator[str]:
    for start in range(0, len(pictures.items), _PICTURES_ACROSS):
        boxes = "\\hspace{.02\\linewidth}%\n".join(
            r"\begin{minipage}[t]{.32\linewidth}\vspace{0pt}"
            r"\includegraphics[width=\linewidth,height=.3\textheight,keepaspectratio]"
            rf"{{{assets.picture_path(picture)}}}\caption{{{escape(picture.title)}}}\end{{minipage}}"
            for picture in pictures.items[start : start + _PICTURES_ACROSS]
        )
        yield f"\\begin{{figure}}\n{boxes}\n\\end{{figure}}"


def table(content: Table, label: str = "") -> str:
    """Needs only the packages booktabs, graphicx and xcolor. It shrinks if it is too wide."""
    pages: list[list[Line]] = [[]]
    for line in content.lines:
        if sum(map(_height, [*pages[-1], line])) > _MOST_TEXT_LINES:
            pages.append([])
        pages[-1].append(line)
    floats = []
    for number, lines in enumerate(pages):
        remarks = replace(content, lines=lines).footnotes
        small = "".join(
            escape(shorten(remark, _REMARK_CHARACTERS)) + "\\par\n" for remark in remarks
        )
        caption = rf"\caption{{{escape(content.title)}{' (continued)' if number else ''}}}"
        floats += [
            r"\begin{table}",
            caption + (rf"\label{{{label}}}" if label and not number else ""),
            r"\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            _tabular(content.columns, lines) + "}",
            r"\par\smallskip\scriptsize\raggedright",
            escape(content.note) + r"\par",
            # In the report, where tables stay in place, remarks may run on to the next page.
            rf"\end{{table}}{_RUN_ON}{small}}}" if label and small else rf"{small}\end{{table}}",
        ]
    return "\n".join(floats) + "\n"


def _height(line: Line) -> int:
    """In lines of text, roughly."""
    return 1 + any(cell.detail for cell in line.cells) + bool(line.remarks)


def _tabular(columns: Sequence[Column], lines: Sequence[Line]) -> str:
    width = (0.56 if len(columns) < _FEW_COLUMNS else 0.36) / max(
        1, sum(column.wraps for column in columns)
    )
    shape = "".join(rf"p{{{width:.2f}\linewidth}}" if c.wraps else _side(c) for c in columns)

    def row(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    spaced = any(cell.detail for line in lines for cell in line.cells)
    body = [row([_cell(*pair) for pair in zip(line.cells, columns, strict=True)]) for line in lines]
    return "\n".join(
        [
            rf"\begin{{tabular}}{{@{{}}{shape}@{{}}}}",
            r"\toprule",
            row([_column_heading(column) for column in columns]),
            r"\midrule",
            ("\n\\addlinespace[2pt]\n" if spaced else "\n").join(body),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def _side(column: Column) -> str:
    return "l" if column.left or column.wraps else "r"


def _stacked(parts: Sequence[str], detail: str, column: Column) -> str:
    parts = [
        *parts,
        *([rf"\scriptsize\textcolor[gray]{{.35}}{{{escape(detail)}}}"] if detail else []),
    ]
    if len(parts) == 1:
        return parts[0]
    stack = r"\\".join(parts)
    return rf"\begin{{tabular}}[t]{{@{{}}{_side(column)}@{{}}}}{stack}\end{{tabular}}"


def _column_heading(column: Column) -> str:
    long = len(column.heading) > _HEADING_CHARACTERS and not (column.wraps or column.detail)
    parts = column.heading.split(" ", 1) if long else [column.heading]
    return _stacked([escape(part) for part in parts], column.detail, column)


def _cell(cell: Cell, column: Column) -> str:
    text = escape(cell.text)
    if cell.strong:
        text = rf"\textbf{{\boldmath {text}}}"
    if cell.bad:
        text = rf"\textcolor[HTML]{{A3200F}}{{\textbf{{{text}}}}}"
    if cell.colour:
        text = rf"\textcolor[HTML]{{{colour(cell.colour)}}}{{\rule{{1ex}}{{1ex}}}}~{text}"
    if column.wraps:
        detail = f" ({escape(cell.detail)})" if cell.detail else ""
        return rf"\parbox[t]{{\linewidth}}{{\raggedright {text}{detail}\strut}}"
    return _stacked([text], cell.detail, column)
