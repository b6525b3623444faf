"""GitHub's Markdown, with the sources in files of their own so that the report stays short."""

import re
from collections.abc import Iterator

from ..document import (
    Block,
    Cell,
    Chart,
    Command,
    Document,
    Findings,
    Implementation,
    Paragraph,
    Pictures,
    Section,
    Sources,
    Table,
    walk,
)
from ..wording import printable, sentence
from .assets import Assets
from .listings import code_lines, concept_index, is_python

# Not every reader honours a backslash before these.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "&#36;", "~": "&#126;"}


def escape(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|#]", r"\\\g<0>", printable(text).strip())
    text = re.sub(r"[<>&$~]", lambda found: _ENTITIES[found[0]], text)
    # What would start a list, or underline the line above.
    return re.sub(r"^(\d*)([-+.)])(?= |$|-)", r"\1\\\2", text)


def files(document: Document, assets: Assets) -> dict[str, str]:
    parts = [f"# {escape(document.title)}", f"*{escape(document.byline)}*", escape(document.lead)]
    parts += [part for section in document.sections for part in _block(section, 2, assets)]
    return {"report.md": "\n\n".join(parts) + "\n"} | {
        _sources_path(block, assets): _side_by_side(block)
        for block in walk(document.sections)
        if isinstance(block, Sources)
    }


def _block(block: Block, level: int, assets: Assets) -> Iterator[str]:
    match block:
        case Section():
            subtitle = f" ({block.subtitle})" if block.subtitle else ""
            yield f"{'#' * min(level, 6)} {escape(block.title + subtitle)}"
            for inner in block.blocks:
                yield from _block(inner, level + 1, assets)
        case Paragraph():
            yield _bold(block.text) if block.tone == "alert" else escape(block.text)
        case Findings():
            yield "\n".join(
                f"- {'⚠ ' if item.alert else ''}{_bold(item.topic + ':')} {escape(item.text)}"
                for item in block.items
            )
        case Command():
            yield _fenced(block.text, "sh")
        case Table():
            yield from _table(block)
        case Chart():
            yield f"![{escape(block.title)}](figures/{assets.stem(block)}.svg)"
            yield f"{_bold(sentence(block.title))} {escape(block.note)}"
        case Pictures():
            for picture in block.items:
                yield f"![{escape(picture.title)}]({assets.picture_path(picture)})"
                yield escape(picture.title)
        case Sources():
            titles = "; ".join(item.title for item in block.items)
            yield f"[{escape(titles)}]({_sources_path(block, assets)})"


def _bold(text: str) -> str:
    return f"**{escape(text)}**" if text.strip() else ""


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _cell(cell: Cell) -> str:
    text = _bold(cell.text) if cell.strong or cell.bad else escape(cell.text)
    return f"{text} ({escape(cell.detail)})" if cell.detail else text


def _table(table: Table) -> Iterator[str]:
    rows = [
        [_cell(Cell(column.heading, column.detail)) for column in table.columns],
        ["---" if column.left or column.wraps else "---:" for column in table.columns],
        *([_cell(cell) for cell in line.cells] for line in table.lines),
    ]
    yield _bold(table.title)
    yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if table.note:
        yield escape(table.note)
    if remarks := table.footnotes:
        yield "\n".join(f"- {escape(remark)}" for remark in remarks)


def _sources_path(sources: Sources, assets: Assets) -> str:
    return f"sources/{assets.stem(sources)}.md"


def _side_by_side(sources: Sources) -> str:
    """Markdown's own tables cannot hold a block of code, but HTML's can hold Markdown."""
    cells = (f'<td valign="top">\n\n{_implementation(item)}\n\n</td>' for item in sources.items)
    return "\n".join(["<table><tr>", *cells, "</tr></table>\n"])


def _implementation(item: Implementation) -> str:
    parts = [f"### {escape(item.title)}", escape(item.about)]
    for listing in item.listings:
        language, comment = ("python", "#") if is_python(listing) else ("cuda", "//")
        lines = [
            line.text + (f"  {comment} ◀ {', '.join(line.concepts)}" if line.concepts else "")
            for line in code_lines(listing)
        ]
        parts.append(f"{_bold(listing.name)} {escape(concept_index(listing))}")
        parts.append(_fenced("\n".join(lines), language))
    return "\n\n".join(parts)
