"""What a report says, apart from how any format sets it.

All text here is plain: it may hold anything that a user typed, and only a format's writer escapes
it. A section is a title and a list of blocks, any of which may be another section:

    def draw(figure: Figure) -> None:
        axes = panel(figure, 50, WIDTH_PT - 8, 6, 32)  # From `canvas`, in points.
        axes.plot(threads, speedups)

    Section("Threads", [
        Findings([Finding("Scaling", "16 threads are 6.10× as fast as one.")]),
        Chart("threads", "16 threads are 6.10× as fast as one", "How to read it.", 240, draw),
        Table(
            "threads",
            "Time by threads",
            [Column("Row", left=True), Column("Total", unit="s")],
            [Line(["NumPy tuned", Cell("3.91 ms", value=0.00391)])],
        ),
    ])

A chart is drawn only when a writer needs it, on an empty figure in the reports' style. The `name`
of a chart or a table ends its files' names; the writers make it safe and unique.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ..record.schema import Exhibit
from .wording import listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["html", "markdown", "latex"]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Literal["plain", "note", "alert"] = "plain"  # A note is small print.


@dataclass(frozen=True)
class Finding:
    topic: str
    text: str
    alert: bool = False  # It limits how far the other findings can be trusted.


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]
    quiet: bool = False  # Facts to look up, not conclusions.


@dataclass(frozen=True)
class Command:
    """Something to paste into a shell."""

    text: str


@dataclass(frozen=True)
class Column:
    heading: str
    detail: str = ""  # What its cells' details are.
    left: bool = False  # Words, not figures.
    wraps: bool = False  # Prose, set left, in whatever width remains.
    unit: str = ""  # Of its cells' values.


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""  # A smaller line under the text.
    value: float | None = None  # The figure unrounded, which CSV adds.
    strong: bool = False
    bad: bool = False
    colour: str = ""  # Of a swatch before the text: "#009E73".


@dataclass(frozen=True)
class Line:
    """A table's row. Its first cell names it."""

    items: Sequence[Cell | str]
    remarks: Sequence[str] = ()  # Sentences set under it.
    tone: Literal["plain", "first", "failed"] = "plain"

    @property
    def cells(self) -> list[Cell]:
        return [Cell(item) if isinstance(item, str) else item for item in self.items]


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    columns: Sequence[Column]
    lines: Sequence[Line]
    note: str = ""

    @property
    def footnotes(self) -> list[str]:
        """For a format that cannot set remarks under their rows: each once, after its rows."""
        about: dict[str, list[str]] = {}
        for line in self.lines:
            for remark in line.remarks:
                about.setdefault(remark, []).append(line.cells[0].text)
        said: dict[str, list[str]] = {}
        for remark, names in about.items():
            said.setdefault(listed(names), []).append(remark)
        return [f"{names} – {' '.join(remarks)}" for names, remarks in said.items()]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    title: str  # The finding. It is set as text beside the picture, where it can wrap.
    note: str  # How to read it.
    height_pt: float  # The width is `canvas.WIDTH_PT`.
    draw: Callable[["Figure"], None]


@dataclass(frozen=True)
class Pictures:
    items: Sequence[Exhibit]


@dataclass(frozen=True)
class Listing:
    name: str  # Its suffix says what language it is in.
    text: str
    concepts: dict[str, tuple[int, ...]]  # The lines that show each, counted from 1.


@dataclass(frozen=True)
class Implementation:
    title: str
    about: str
    colour: str
    listings: Sequence[Listing]


@dataclass(frozen=True)
class Sources:
    """Implementations to be read side by side."""

    items: Sequence[Implementation]


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    blocks: Sequence["Block"]
    subtitle: str = ""
    name: str = ""  # Starts the names of the files of what it holds.
    folded: bool = False  # Small print, closed at first where the format can.
    apart: bool = False  # From another machine than what precedes it.
    appendix: bool = False  # Long, and there to be looked up.


Block = Paragraph | Findings | Command | Table | Chart | Pictures | Sources | Section


@dataclass(frozen=True)
class Document:
    title: str
    byline: str
    lead: str
    sections: Sequence[Section]

    def listed_as(self, section: Section) -> str:
        """In a table of contents, where two sections may have one title."""
        twice = sum(other.title == section.title for other in self.sections) > 1
        return (
            f"{section.title} ({section.subtitle})" if twice and section.subtitle else section.title
        )


def walk(blocks: Iterable[Block]) -> Iterator[Block]:
    """Every block in reading order, each section before what it holds."""
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from walk(block.blocks)
