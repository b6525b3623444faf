"""Walking a text table's rows a block at a time, so that only one block is ever Python objects."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from .encoding import TextFile
from .layout import Layout
from .rows import Row, Splitter

_BLOCK_CHARS = 1 << 18  # As separate strings, the cells of a block take up to 8 MiB.


@dataclass(frozen=True)
class Block:
    lines: list[str]
    splitter: Splitter
    more: Iterator[str]

    def rows(self) -> list[Row]:
        return list(self.splitter.rows(self.lines, self.more))


def blocks(file: TextFile, layout: Layout) -> Iterator[Block]:
    """Split a block before taking the next, or not at all: a quoted cell may span the two."""
    splitter = layout.splitter()
    with file.open_after(splitter.line) as stream:
        while (left := layout.last_line - splitter.line) > 0:
            lines = stream.readlines(_BLOCK_CHARS)[:left]
            if not lines:
                return
            end = splitter.line + len(lines)
            yield Block(lines, splitter, islice(stream, left - len(lines)))
            splitter.line = max(splitter.line, end)
