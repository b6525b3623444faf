"""Where the rows of data start and end: below titles and the header, and above the footer."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from ...system.errors import InputError
from ..messages import counted, quote
from .dialect import Sample
from .rows import BLANK, COMMENT, Row, Text, count_lines
from .spelling import is_near_number, is_numeral, is_text, read_cell

_INTEGER = re.compile(r" *[-+]?[0-9]{1,18} *")
_POINT = re.compile(r"[.,]|[eE]-")
_UNIT = re.compile(r"[(\[].*[)\]]")
_SUMMARY = re.compile(r"(?i)((grand |sub-?)?totals?|sum|mean|average|median|st\.? ?dev\.?):?")
# These also name people and places, so they end a table only beside one of those.
_PERHAPS_SUMMARY = re.compile(r"(?i)(min(imum)?|max(imum)?|count|avg|std|sd):?")
_INDEX_NAME = re.compile(r"|index|Unnamed: 0[.\d]*")
_YEARS = range(1800, 2200)
_FOOTER_CHARS = 4096


def find_header(
    sample: Sample, has_header: bool | None, notes: list[str]
) -> tuple[list[str], int, list[Row]]:
    """The names (none if there is no header), the offset of the data, and the title rows."""
    rows, text = sample.rows, sample.text
    blanks = text.separator == BLANK
    data = next(
        (i for i, row in enumerate(rows) if _is_data(sample, row)), rows.index(sample.typical[0])
    )
    named = [i for i in range(data) if _is_header(sample, rows[i])]
    if named and has_header is not False:
        at = named[-1]
        row, above = rows[at], rows[at - 1]
        if at - 1 in named and above.end == row.start:
            if all(map(_UNIT.fullmatch, row.filled)) or len({*row.filled}) < len({*above.filled}):
                return above.cells, row.end, [*rows[: at - 1], row]
            if len(sample.numeric) == 1:  # The lower row may as well be data with a word in it.
                return above.cells, row.start, rows[: at - 1]
        # Between blanks, a title can have as many words as there are columns, by chance.
        if blanks and at + 1 < data and all(_is_title(sample, r) for r in rows[at + 1 : data]):
            return [], rows[data].start, rows[:data]
        return row.cells, row.end, rows[:at]

    # Whatever stands above the data and is not plainly a title is a header or a faulty row.
    first = next((i for i in range(data) if not _is_title(sample, rows[i])), data)
    row, titles, below = rows[first], rows[:first], rows[first + 1 :]
    if has_header is False:
        return [], row.start, titles
    labels = [typical.cells[0] for typical in sample.typical]
    counts_rows = _is_run(labels) and int(labels[0]) in (0, 1)
    if titles and first == data:  # A header with too many or too few words passes for a title.
        last = titles[-1]
        line = text.content[last.start : last.end]
        if blanks and len(spaced := re.split(r"\s\s+|\t", line.strip())) == sample.width:
            return spaced, row.start, titles[:-1]
        if _lacks_index_name(sample, last) and last.end == row.start:
            if has_header or line[0] in '" ':  # R quotes its names, and pandas indents them.
                return ["", *last.cells], row.start, titles[:-1]
            if counts_rows:
                raise text.refusal(
                    last,
                    "may be a title, or a header with no name for the row numbers; use "
                    "--set header=true "
                    f"if it is the header, or --set skip={last.line} if it is a title",
                )
    # numpy.savetxt puts the names in a comment.
    if COMMENT.match(
        comment := text.content[sample.start : row.start].rstrip().rpartition("\n")[2]
    ):
        for separator in (text.separator, ",", BLANK):
            words = Text("", comment.lstrip("# \t") + "\n", separator, comments=False)
            for names in words.rows(0, len(words.content), 0):
                if _is_header(sample, names):
                    return names.cells, row.start, titles
    # R's write.table leaves its first column out of the header.
    row_names = not any(map(is_numeral, row.cells)) and (0 not in sample.numeric or counts_rows)
    if first + 1 == data and _lacks_index_name(sample, row) and (has_header or row_names):
        return ["", *row.cells], row.end, titles
    # pandas heads a DataFrame whose columns have no names with ",0,1,2" or "index,0,1,2".
    counts = list(dropwhile(_INDEX_NAME.fullmatch, row.cells))
    numbering = counts == list(map(str, range(len(counts)))) != row.cells
    numbering &= len(row.cells) > 2 or _is_run([r.cells[0] for r in below])
    if not numbering and row.cells == ["", "0"] and 0 in sample.numeric and not has_header:
        _refuse_if_in_doubt(sample, row)  # A Series with an index of its own, or a row with a gap.
    if sample.fits(row) and (has_header or numbering):
        return row.cells, row.end, titles
    if first < data or _may_be_labels(sample, row, below):
        _refuse_if_in_doubt(sample, row)
    if below and (_numbers_columns(counts) or _numbers_columns(sample.numbers(row))):
        notes.append(
            f"read {quote(','.join(row.cells))} on line {row.line} as data; if it is the header "
            "that pandas gives unnamed columns, use --set header=true"
        )
    return [], row.start, titles


def find_footer(sample: Sample) -> list[Row]:
    """The remarks and totals below the data."""
    content = sample.text.content
    start = content.find("\n", -_FOOTER_CHARS) + 1 if len(content) > _FOOTER_CHARS else 0
    footer: list[Row] = []
    for row in reversed(list(sample.text.rows(start, len(content), 1))):
        # A lone word may be a row that was cut short; a remark is a phrase.
        words = " ".join(row.filled).split()
        remark = len(words) >= (2 if sample.least_width > 1 else 3) and is_text(words[0])
        if sample.text.separator == BLANK:
            remark &= _is_remark(sample, row) and not _is_data(sample, row)
        else:
            remark &= len(row.filled) == 1
        if content.count('"', row.start, row.end) % 2 or not (
            remark or _SUMMARY.fullmatch(row.filled[0]) or _PERHAPS_SUMMARY.fullmatch(row.filled[0])
        ):
            break
        footer.insert(0, row)
    labels = [row.filled[0] for row in footer]
    sure = [i for i, label in enumerate(labels) if _SUMMARY.fullmatch(label)]
    unsure = [i for i, label in enumerate(labels) if _PERHAPS_SUMMARY.fullmatch(label)]
    if unsure and not sure:
        footer = footer[unsure[-1] + 1 :]
    elif unsure and unsure[0] < sure[0]:
        line = count_lines(content[:start]) + footer[unsure[0]].line
        raise sample.text.refusal(
            footer[unsure[0]]._replace(line=line),
            "may be data, or a summary as below it; remove the summaries",
        )
    above = count_lines(content[:start]) if footer else 0
    return [row._replace(line=above + row.line) for row in footer]


def _is_data(sample: Sample, row: Row) -> bool:
    cells = sample.numbers(row)
    return sample.fits(row) and any(map(is_numeral, cells)) and not any(map(is_text, cells))


def _is_header(sample: Sample, row: Row) -> bool:
    cells = sample.numbers(row)
    if not sample.fits(row) or any(map(is_numeral, cells)) or not any(map(is_text, cells)):
        return False
    # One filled cell is a title padded with separators, unless it is the last column's name.
    padded = len(row.filled) == 1 and row.filled_width < sample.least_width
    return not padded and not (len(cells) == 1 and is_near_number(cells[0]))


def _is_remark(sample: Sample, row: Row) -> bool:
    """Whether the row is a phrase rather than cells."""
    if sample.text.separator == BLANK:
        words = sum(map(is_text, row.cells))
        return sum(map(is_numeral, row.cells)) < min(words, len(sample.numeric))
    return len(row.filled) == 1 and is_text(row.filled[0]) and not is_near_number(row.filled[0])


def _is_title(sample: Sample, row: Row) -> bool:
    like_data = sample.text.separator == BLANK and sample.fits(row)
    return not like_data and _is_remark(sample, row) and sample.least_width > 1


def _lacks_index_name(sample: Sample, row: Row) -> bool:
    return row.filled_width == sample.least_width - 1 and len(row.cells) < sample.width


def _is_run(cells: Sequence[str]) -> bool:
    """Whether these are two or more integers, each one more than the last."""
    whole = len(cells) > 1 and all(map(_INTEGER.fullmatch, cells))
    return whole and all(int(cell) == int(cells[0]) + step for step, cell in enumerate(cells))


def _numbers_columns(cells: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2 and so on, as pandas heads columns that have no names."""
    return bool(cells) and all(cell.strip() == str(place) for place, cell in enumerate(cells))


def _may_be_labels(sample: Sample, row: Row, below: Sequence[Row]) -> bool:
    """Whether a first row of numbers counts columns or years, unlike the rows below it."""
    cells, others = sample.numbers(row), [sample.numbers(other) for other in below]
    if below and _numbers_columns(row.cells):
        pointed = all(_POINT.search(cell) for other in others for cell in other if is_numeral(cell))
        if pointed or sample.wordy:  # Integers, above nothing but decimals or above words.
            return True
    if not below or not (_is_run(cells) or cells == ["0"]):
        return False
    if _is_run(others[0]):  # Rows that count are data, but only other years make years so.
        return int(cells[0]) in _YEARS and int(others[0][0]) not in _YEARS
    fractions = not any(all(map(_INTEGER.fullmatch, other)) for other in others)
    values = [read_cell(other[0], ".")[0] for other in others if other] or [0]
    unlike = len(below) > 4 and (fractions or min(values) > max(*values, 20) / 2)
    # Unsorted counts may start so by chance, but then other rows are as small.
    smallest = min(max(abs(read_cell(c, ".")[0]) for c in other or "0") for other in others)
    if len(below) >= 20 and len(cells) == len(row.cells):
        unlike |= values != sorted(values) and smallest >= len(cells)
    return int(cells[0]) in _YEARS or (int(cells[0]) == 0 and (len(cells) > 3 or unlike))


def _refuse_if_in_doubt(sample: Sample, row: Row) -> None:
    cells = sample.numbers(row)
    if not sample.fits(row):
        unnamed = ", or --set header=true if it is a header that leaves out the row numbers"
        raise sample.text.refusal(
            row,
            f"has {counted(len(row.cells), 'cell')}, and the rows below it have "
            f"{sample.least_width}; "
            f"correct it, or use --set skip={row.line} if it is a title"
            + unnamed
            * (_lacks_index_name(sample, row) and is_text(row.cells[0])),
        )
    if word := next(filter(is_text, cells), None):
        raise InputError(
            f"{sample.text.file_name} line {row.line}, column {row.cells.index(word) + 1}: "
            f"{quote(word.strip())} "
            "is not a number; correct it, or use --set header=true if this row names the columns"
        )
    if any(map(is_numeral, cells)):
        raise sample.text.refusal(
            row,
            "may name the columns or be the first row; use --set header=true or --set header=false",
        )
