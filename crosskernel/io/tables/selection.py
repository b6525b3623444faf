"""Which columns and rows of a file are data, and whether the type that is asked for holds them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from ...system.errors import InputError
from ...system.memory import require_host_memory
from ..messages import counted, listing, quote
from .columns import column_name, pick_columns
from .spelling import Kind, read_cell
from .table import Cells, Table, TableParams

LEAST_MAPPED_BYTES = 16 << 20
DROP_HINT = "use --set missing=drop to skip such rows"
_BLOCK_CELLS = 1 << 18  # Bounds the temporaries at a few MiB.
_SAMPLED_ROWS = 4096
_ID = re.compile(r"(?i:(.*[\W_])?(id|idx)|id[\W_].*|row_?id|index|unnamed: 0[\d.]*)|.*[a-z]I[dD]")
# These also name measurements, so their column must count in steps of one.
_COUNTER = re.compile(
    r"(?i)(.*[\W_])?(#|n[or°º]\.?|num|number|index|key)|row(num|names?)?|obs|record|serial|level_0|\.\.\.1"
)
_DATE = re.compile(r"(?i)(.*[\W_])?(date|datum|fecha)([\W_].*)?")
_LEAVE_OUT = "leave the column out with --set columns="
_CAUSES = {
    Kind.AMBIGUOUS: "{cell} is ambiguous; use --set decimal=point if it means {point:g}, "
    "or --set decimal=comma if it means {comma:g}",
    Kind.OTHER_DECIMAL: "{cell} is not a number with a decimal {used}, as the file is "
    "being read; correct it, or use --set decimal={other}",
    Kind.PERCENTAGE: "{cell} is a percentage, which has two scales; save it as a plain number, or "
    + _LEAVE_OUT,
    Kind.NOT_FINITE: "{cell} is not a finite number; " + DROP_HINT,
    Kind.EMPTY: "empty cell; " + DROP_HINT,
    Kind.MISSING: "{cell} marks a missing value; " + DROP_HINT,
    Kind.TEXT: "{cell} is not a number; correct it, or " + _LEAVE_OUT,
}


def select(cells: Cells, file_name: str, params: TableParams, mapped: bool, dtype: Any) -> Table:
    source, notes = cells.values, list(cells.notes)
    if params.columns is None:
        picked = _data_columns(cells, file_name, notes)
    else:
        picked = pick_columns(params.columns, cells.names, file_name)
    every = picked == list(range(source.shape[1]))
    own = np.result_type(*{cells.types[i] for i in picked}) if cells.types else source.dtype
    target = np.dtype(dtype or own).newbyteorder("=")
    step = max(1, _BLOCK_CELLS // source.shape[1])
    blocks = [slice(start, start + step) for start in range(0, len(source), step)]
    columns = slice(None) if every else np.array(picked)

    gaps, whole_numbers = [], dtype is None and cells.lines is not None
    for rows in blocks:
        block = source[rows, columns]
        with np.errstate(over="ignore", invalid="ignore"):
            bad = ~np.isfinite(block.astype(dtype or block.dtype, copy=False))
        kinds = None if cells.kinds is None else cells.kinds[rows, columns]
        if kinds is not None:
            bad |= kinds == Kind.AMBIGUOUS
        if bad.any():
            gap = (
                ~np.isfinite(block)
                if kinds is None
                else (kinds >= Kind.NOT_FINITE) & (kinds < Kind.TEXT)
            )
            if (refused := bad & ~gap if params.missing == "drop" else bad).any():
                row, place = divmod(int(refused.argmax()), len(picked))
                raise _refusal(cells, file_name, rows.start + row, picked[place], target)
            gaps.append(rows.start + np.flatnonzero(bad.any(axis=1)))
            block = block[~bad.any(axis=1)]
        whole_numbers = bool(
            whole_numbers and (np.rint(block) == block).all() and (abs(block) < 2.0**63).all()
        )
    dropped = np.concatenate([np.empty(0, np.intp), *gaps])
    if len(dropped) == len(source):
        raise InputError(
            f"{file_name}: every row has an empty or non-finite cell; leave out the columns "
            "with gaps, using --set columns="
        )
    if len(dropped):
        first = "the first is " * (len(dropped) > 1) + _place(cells, dropped[0])
        notes.append(
            f"dropped {counted(len(dropped), 'row')} with an empty or non-finite cell ({first})"
        )
    if (
        cells.kinds is not None
        and not params.decimal
        and (grouped := (cells.kinds[:, columns] == Kind.PERHAPS_GROUPED).any(axis=1)).any()
    ):
        notes.append(
            f"read a thousands separator on {_place(cells, int(grouped.argmax()))}, going "
            "by the other cells"
        )

    target = np.dtype(np.int64) if whole_numbers else target
    as_it_is = every and not gaps and source.dtype == target and source.flags.c_contiguous
    if as_it_is and mapped and source.nbytes >= LEAST_MAPPED_BYTES:
        values = np.asarray(source)
    else:
        require_host_memory(
            target.itemsize * len(source) * len(picked), f"{file_name} ({len(source):,} rows)"
        )
        values, end = np.empty((len(source) - len(dropped), len(picked)), target), 0
        for rows in blocks:
            block = source[rows, columns]
            block = block[np.isfinite(block).all(axis=1)] if gaps else block
            values[end : (end := end + len(block))] = block
    names = tuple(cells.names[i] for i in picked)
    table = Table(
        values,
        names,
        tuple(f"{file_name}: {note}" for note in notes),
        dropped=dropped,
        source=cells.whole,
    )
    if dtype is not None and not np.can_cast(own, target):
        _require_distinct(cells, file_name, picked, target)
    elif (
        target.kind in "iu"
        and source.dtype.kind == "f"
        and max(int(values.max()), -int(values.min())) >= 2**53
    ):
        with suppress(ValueError):  # float64 has rounded them. A cell such as 1e18 stays rounded.
            values[:] = cells.whole().iloc[table.kept, picked].to_numpy(object).astype(target)
    return table


def _data_columns(cells: Cells, file_name: str, notes: list[str]) -> list[int]:
    """Those with at least as many numbers as words, but for any that only label the rows."""
    names, kinds = cells.names, cells.kinds
    if kinds is None:
        return list(range(len(names)))
    numerals, words = (kinds < Kind.NOT_FINITE).sum(axis=0), (kinds == Kind.TEXT).sum(axis=0)
    only_nan = (kinds == Kind.NOT_FINITE).any(axis=0) & (words == 0)
    numeric = np.flatnonzero((numerals >= np.maximum(words, 1)) | only_nan).tolist()
    labels = [i for i in numeric if _labels_rows(cells, i)]
    if labels == numeric and max(labels, default=-1) >= cells.index_columns:
        labels.pop()  # With no other numbers, it is what was meant.
    others = sorted(set(range(len(names))) - set(numeric))
    for kind, indices in (
        ("index", labels),
        ("text", [i for i in others if words[i]]),
        # Trailing separators make empty columns too, but with no name.
        (
            "empty",
            [
                i
                for i in others
                if not words[i] and (names[i] != str(i + 1) or i < max(numeric, default=0))
            ],
        ),
    ):
        if indices:
            listed = listing([column_name(names, i) for i in indices])
            notes.append(f"ignored the {kind} column{'s' * (len(indices) > 1)} {listed}")
    for index in numeric:
        if _DATE.fullmatch(names[index]):  # A spreadsheet saves unformatted dates as day counts.
            notes.append(f"read {quote(names[index])} as numbers; if it is no data, {_LEAVE_OUT}")
    if labels == numeric:
        raise InputError(f"{file_name}: no column is mostly numbers; choose with --set columns=")
    return [i for i in numeric if i not in labels]


def _labels_rows(cells: Cells, index: int) -> bool:
    name, column = cells.names[index], cells.values[:, index]
    if index < cells.index_columns:
        return True
    # R calls its unnamed first column "X" when it reads its own file back.
    if not (
        _ID.fullmatch(name)
        or _COUNTER.fullmatch(name)
        or (name, index) == ("X", cells.index_columns or -1)
    ):
        return False
    if (np.rint(column := np.sort(column[np.isfinite(column)])) != column).any():
        return False
    steps = np.diff(column)
    return name.startswith("Unnamed") or bool(
        (steps > 0 if _ID.fullmatch(name) else steps == 1).all()
    )


def _require_distinct(cells: Cells, file_name: str, picked: list[int], target: np.dtype) -> None:
    """Refuse a column whose values merge, and move by over a thousandth of their spread."""
    sample = cells.values[:: len(cells.values) // _SAMPLED_ROWS + 1, picked].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        sample.sort(axis=0)
        narrow = sample.astype(target)
        # Differences in the last digits of a float64 are its own rounding, not data.
        merged = (narrow[1:] == narrow[:-1]) & (np.diff(sample, axis=0) > 1e-14 * abs(sample[1:]))
    for place in np.flatnonzero(merged.any(axis=0)):
        exact = np.unique(sample[np.isfinite(sample[:, place]), place])
        middle = exact[len(exact) // 4 : len(exact) * 3 // 4 + 1]
        at = merged[:, place].argmax()
        if (
            np.abs(middle.astype(target) - middle).max() > np.ptp(middle) / 1000
            and abs(middle).max() > 1e-30 * abs(exact).max()
        ):
            low, high = sample[at : at + 2, place]
            raise InputError(
                f"{file_name}, column {column_name(cells.names, picked[place])}: {target} "
                "cannot tell "
                f"{low:.16g} from {high:.16g}; subtract an offset from the column or scale "
                f"it, or {_LEAVE_OUT}"
            )


def _place(cells: Cells, row: int) -> str:
    return f"row {row + 1}" if cells.lines is None else f"line {cells.lines[row]}"


def _refusal(cells: Cells, file_name: str, row: int, column: int, target: np.dtype) -> InputError:
    value = cells.values[row, column]
    if cells.kinds is None:
        text, kind = str(value), Kind.NUMBER if np.isfinite(value) else Kind.NOT_FINITE
    else:
        text, kind = str(cells.whole().iat[row, column]).strip(), Kind(cells.kinds[row, column])
    point, comma = (read_cell(text, mark)[0] for mark in ".,")
    used, other = ("point", "comma") if np.isnan(point) else ("comma", "point")
    cause = _CAUSES.get(kind, f"{{cell}} is too large for {target}; scale the column")
    if (
        kind is Kind.TEXT
        and cells.lines is not None
        and cells.kinds is not None
        and len(cells.names) > 1
        and (cells.kinds[row] >= Kind.EMPTY).all()
    ):
        cause += f", or use --set skip={cells.lines[row] - 1} if this row is the header"
    cell = text if cells.kinds is None else quote(text)
    return InputError(
        f"{file_name} {_place(cells, row)}, column {column_name(cells.names, column)}: "
        + cause.format(cell=cell, point=point, comma=comma, used=used, other=other)
    )
