"""Reading Matrix Market text with SciPy, once every line is known to mean what SciPy will take.

SciPy stops reading a number at the first character that it does not expect, and ignores the rest
of the line. So 1,5 and 1.0D+03 would both be read as 1.
"""

import io
import re
from pathlib import Path
from typing import Any

from ..system.errors import InputError
from .messages import quote
from .text import first_bytes, read_text

# After any byte order mark, and with the zero bytes of UTF-16 taken out.
_BANNER = re.compile(rb"[\x80-\xff]{0,3}\s*%%?MatrixMarket", re.I)
_NAME = re.compile(r"\.mtx(\.(b?gz|bz2|xz|zst|zip))?$", re.I)
_HEADER = re.compile(
    r"\s*%%?MatrixMarket[ \t]+matrix[ \t]+(coordinate|array)[ \t]+(\w+)[ \t]+([\w-]+).*\n", re.I
)
_COMMENT = re.compile(r"^[ \t]*%.*", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n(?=[^\S\n]*\n)")
_INDEX, _NUMBER = "[0-9]++", r"-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE]-?[0-9]++)?"
_RESPELT = str.maketrans("dD", "ee", "+")  # Fortran's exponent, and a sign that SciPy refuses.
_MISPLACED_PLUS = re.compile(r"\+(?:(?<![\seEdD]\+)|(?![0-9.]))")


def is_matrix_market(path: Path) -> bool:
    """By its suffix or its first line, in any encoding, and compressed or not."""
    try:
        start = first_bytes(path, 256).replace(b"\0", b"")
    except Exception:  # Not compressed as its suffix says. The reader that takes it will judge.
        start = b""
    return bool(_NAME.search(path.name) or _BANNER.match(start))


def read_matrix_market(path: Path, encoding: str | None) -> Any:
    """A sparse or a dense array. Half of a symmetric matrix stands for the whole."""
    from scipy.io import mmread

    text = read_text(path, encoding) + "\n"
    if not (header := _HEADER.match(text)):
        raise InputError(
            f'{path.name}: does not start like "%%MatrixMarket matrix coordinate real general"; '
            "add that line, or name the file .txt if it is a plain table"
        )
    layout, field, symmetry = map(str.lower, header.groups())
    if field == "complex":
        raise InputError(f"{path.name}: holds complex numbers; save real numbers instead")
    # Comments become blank lines, so that every line keeps its number.
    body = "\n" * header[0].count("\n") + _COMMENT.sub("", text[header.end() :])
    body = _MISPLACED_PLUS.sub("?", body).translate(_RESPELT)
    sizes = [_INDEX] * (3 if layout == "coordinate" else 2)
    entry = [_INDEX] * (2 if layout == "coordinate" else 0) + [_NUMBER] * (field != "pattern")
    if not (valid := re.match(rf"\s*+({_line(sizes)})(?:{_line(entry)})*+", body)):
        raise InputError(f"{path.name}: no line of sizes follows the header and its comments")
    if valid.end() < len(body):
        line = body.count("\n", 0, valid.end())
        found = quote(text.split("\n", line + 1)[line].strip())
        raise InputError(
            f'{path.name} line {line + 1}: {found} is not an entry of a "{layout} {field}" matrix. '
            "Numbers must be finite, with a decimal point if any, and spaces between them"
        )
    rows, columns, *announced = map(int, valid[1].split())
    if not rows * columns:
        raise InputError(f"{path.name}: it is {rows}×{columns}, which is no matrix")
    if symmetry != "general" and rows != columns:
        raise InputError(f"{path.name}: it is {rows:,}×{columns:,}, but {symmetry} means square")
    in_full = {"general": rows * columns, "skew-symmetric": rows * (rows - 1) // 2}
    wanted = announced[0] if announced else in_full.get(symmetry, rows * (rows + 1) // 2)
    blank = len(_BLANK_LINE.findall(body, valid.end(1)))
    if (listed := body.count("\n", valid.end(1)) - blank) != wanted:
        raise InputError(
            f"{path.name}: its sizes call for {wanted:,} entries, but it has {listed:,}"
        )
    field = field if field == "pattern" else "real"  # Whole numbers too, so that none is cut.
    clean = f"%%MatrixMarket matrix {layout} {field} {symmetry}{body}"
    try:
        matrix = mmread(io.BytesIO(clean.encode()), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path.name}: {error}") from error
    if layout == "coordinate" and symmetry != "general" and matrix.tocsc().nnz < matrix.nnz:
        raise InputError(
            f"{path.name}: a {symmetry} matrix lists one triangle, but this has an entry twice or "
            'on both sides of the diagonal. If it is the whole matrix, write "general" in line 1'
        )
    if symmetry == "skew-symmetric" and matrix.diagonal().any():
        raise InputError(
            f"{path.name}: a skew-symmetric matrix has zeros on its diagonal, but this has not. "
            'If it lists the whole matrix, write "general" in line 1'
        )
    return matrix


def _line(fields: list[str]) -> str:
    return r"[ \t]++".join(fields) + r"[ \t]*+\n\s*+"
