"""A source file as lines of coloured pieces, with the hardware concepts that each line shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from pygments.lexers.c_like import CudaLexer
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Number, String

from ..document import Listing
from ..wording import printable

# The first that holds a token gives its kind.
_KINDS = (
    (Comment.Preproc, "keyword"),
    (Comment, "comment"),
    (String.Doc, "comment"),
    (Keyword, "keyword"),
    (String, "literal"),
    (Number, "literal"),
)

Piece = tuple[str, str]  # Its kind, which may be empty, and its text.


@dataclass(frozen=True)
class CodeLine:
    number: int
    pieces: list[Piece]
    concepts: list[str]

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.pieces)


def is_python(listing: Listing) -> bool:
    return listing.name.endswith(".py")


def code_lines(listing: Listing) -> list[CodeLine]:
    # Leading blank lines are kept, or the concepts' line numbers would be off.
    lexer = (PythonLexer if is_python(listing) else CudaLexer)(stripnl=False, tabsize=4)
    lines: list[list[Piece]] = [[]]
    for token, text in lexer.get_tokens(listing.text):
        kind = next((kind for family, kind in _KINDS if token in family), "")
        first, *rest = text.split("\n")
        lines[-1].append((kind, first))
        lines += [[(kind, part)] for part in rest]
    return [
        CodeLine(number, _merged(pieces), [c for c, at in listing.concepts.items() if number in at])
        for number, pieces in enumerate(lines[:-1], 1)
    ]


def _merged(pieces: list[Piece]) -> list[Piece]:
    alike = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return [(kind, printable("".join(text for _, text in run))) for kind, run in alike]


def concept_index(listing: Listing) -> str:
    return "; ".join(f"{name}: {line_ranges(lines)}" for name, lines in listing.concepts.items())


def line_ranges(lines: Sequence[int]) -> str:
    runs = [
        [line for _, line in run]
        for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
