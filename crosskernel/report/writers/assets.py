"""The names of a document's parts, which are safe in any format, and its charts, drawn once."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ...record.schema import Exhibit
from ..charts.canvas import render
from ..document import Block, Chart, Document, Pictures, Section, Sources, Table

_LONGEST_PART = 40
_SUFFIXES = {"image/png": "png", "image/jpeg": "jpg"}


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:_LONGEST_PART].strip("-")


def colour(text: str) -> str:
    """Six hexadecimal digits, whatever a record holds."""
    return text[1:].upper() if re.fullmatch(r"#[0-9A-Fa-f]{6}", text) else "777777"


class Assets:
    def __init__(self, document: Document, kinds: Sequence[str]) -> None:
        self.tables: list[Table] = []
        self._kinds = kinds
        self._stems: dict[int, str] = {}
        self._charts: dict[Chart, dict[str, bytes]] = {}
        self._pictures: list[Exhibit] = []
        self._visit(document.sections, [])

    def stem(self, part: Block | Exhibit) -> str:
        """Unique in the document: "kmeans-photo-results"."""
        return self._stems[id(part)]

    def drawn(self, chart: Chart, kind: str) -> bytes:
        return self._charts[chart][kind]

    def picture_path(self, picture: Exhibit) -> str:
        return f"figures/{self.stem(picture)}.{_SUFFIXES[picture.media_type]}"

    def figures(self) -> dict[str, bytes]:
        return {
            f"figures/{self.stem(chart)}.{kind}": content
            for chart, kinds in self._charts.items()
            for kind, content in kinds.items()
        } | {self.picture_path(picture): picture.image for picture in self._pictures}

    def _visit(self, blocks: Iterable[Block], path: list[str]) -> None:
        for block in blocks:
            match block:
                case Section():
                    self._name(block, [*path, block.name or block.title])
                    self._visit(block.blocks, [*path, block.name])
                case Table():
                    self._name(block, [*path, block.name])
                    self.tables.append(block)
                case Chart():
                    self._name(block, [*path, block.name])
                    contents = render(block, self._kinds, self.stem(block))
                    self._charts[block] = dict(zip(self._kinds, contents, strict=True))
                case Sources():
                    self._name(block, [*path, "sources"])
                case Pictures():
                    for picture in block.items:
                        self._name(picture, [*path, "picture"])
                        self._pictures.append(picture)

    def _name(self, part: Block | Exhibit, path: list[str]) -> None:
        wanted = stem = "-".join(filter(None, map(slug, path))) or "part"
        taken, count = set(self._stems.values()), 1
        while stem in taken:
            count += 1
            stem = f"{wanted}-{count}"
        self._stems[id(part)] = stem
