"""What every chart shares: size, type, marks, and the way from a figure to SVG and PDF."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from ..analysis.standings import Entry, Standings
from ..document import Chart
from ..wording import printable, time_unit
from .labels import Box, Point, place_labels

# Narrow enough that its type stays legible when a phone scales it down.
WIDTH_PT = 380.0
FONT_PT = 10.0
SMALL_PT = 9.0
INK = "#1c1c1c"
MUTED = "#595959"
GRID = "#e2e2e2"
MOST_SERIES = 6

# Shapes tell the backends apart where colour cannot.
_MARKERS = "os^Dvph"
_PEER_MARKER = "X"

_LEADER_FROM_PT = 10  # A label further than this from its marker is joined to it by a line.
_LONGEST_NAME = 24
_DOT_PT = 12  # Labels avoid a line as if it were dots this far apart.
# Ticks within a decade, and the least ratio between two of them.
_TICK_STEPS = (((1, 2, 3, 5, 7), 1.4), ((1, 2, 5), 2), ((1, 3), 3))

_RASTER_DPI = 200
# Left out, so that the same record gives the same files.
_STAMPS = {
    "svg": ("Creator", "Date", "Format", "Type"),
    "pdf": ("Creator", "Producer", "CreationDate"),
    "png": ("Software",),
}

_STYLE: dict[Any, Any] = {
    "font.size": FONT_PT,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "axes.edgecolor": MUTED,
    "axes.labelsize": SMALL_PT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "xtick.labelsize": SMALL_PT,
    "ytick.labelsize": SMALL_PT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.fontsize": SMALL_PT,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.1,
}


@contextmanager
def canvas(height_pt: float) -> Iterator[Figure]:
    """A figure whose display units are points, untouched by the user's matplotlib settings."""
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(WIDTH_PT / 72, height_pt / 72), dpi=72)


def panel(figure: Figure, left: float, right: float, top: float, bottom: float) -> Any:
    """Axes from `left` to `right`, with margins above and below, all in points.

    Fixed positions take a fraction of the time of matplotlib's layout engines.
    """
    height = figure.get_figheight() * 72
    box = (left / WIDTH_PT, bottom / height, (right - left) / WIDTH_PT, 1 - (top + bottom) / height)
    return figure.add_axes(box)


def text_width_pt(text: str, size_pt: float = FONT_PT) -> float:
    """Generous, since the reader's browser chooses the font."""
    return size_pt * sum(0.75 if letter.isupper() else 0.6 for letter in text)


def clipped(name: str) -> str:
    """Short enough for a label. The tables have it whole."""
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def mark(entry: Entry, standings: Standings) -> dict[str, Any]:
    """A row's marker: its backend's shape and colour, hollow unless it is tuned or a rung."""
    backends = list(standings.run.backends)
    known = entry.row.backend in backends and not entry.peer
    shape = _MARKERS[backends.index(entry.row.backend) % len(_MARKERS)] if known else _PEER_MARKER
    return {
        "marker": shape,
        "markersize": 6 if shape == "D" else 7,
        "markeredgecolor": entry.colour,
        "markeredgewidth": 0.5 if entry.peer else 1.4,
        "markerfacecolor": "white" if entry.row.level == "simple" else entry.colour,
        "linestyle": "none",
    }


def label_points(
    axes: Any,
    labels: Sequence[tuple[str, Point]],
    points: Sequence[Point],
    lines: Sequence[tuple[Point, Point]],
    size_pt: float = SMALL_PT,
) -> None:
    """Write each text beside its point, clear of all `points` and `lines`, in data's units."""
    to_page, to_data = axes.transData.transform, axes.transData.inverted().transform

    def on_page(point: Point) -> Point:
        x, y = to_page(point)
        return float(x), float(y)

    spots = [on_page(point) for _, point in labels]
    others = [spot for spot in map(on_page, points) if spot not in spots]
    dots = [
        Box.around((x, y), 3, 3)
        for start, end in map(to_page, lines)
        for x, y in np.linspace(start, end, 2 + int(math.dist(start, end) / _DOT_PT))
    ]
    widths = [text_width_pt(text, size_pt) for text, _ in labels]
    boxes = place_labels(spots, widths, size_pt + 2, Box(*axes.bbox.extents), dots, others)
    for (text, _), spot, box in zip(labels, spots, boxes, strict=True):
        # Anchored on the marker's side, so that a narrower font leaves no gap there.
        side = "left" if box.left > spot[0] else "right" if box.right < spot[0] else "center"
        x = {"left": box.left, "right": box.right, "center": (box.left + box.right) / 2}[side]
        anchor = to_data((x, (box.bottom + box.top) / 2))
        ground = {"facecolor": "white", "edgecolor": "none", "pad": 0}
        axes.text(*anchor, text, ha=side, va="center", size=size_pt, bbox=ground)
        if math.dist(spot, box.nearest(spot)) > _LEADER_FROM_PT:
            axes.plot(*to_data([spot, box.nearest(spot)]).T, color=MUTED, lw=0.5, zorder=1)


def log_ticks(
    axis: Axis, low: float, high: float, gap: float, *, time: bool, sign: str = "×"
) -> None:
    """Round values in plain figures: times with their unit, or else ratios.

    Neighbours are at least `gap` of the range apart, so that their labels cannot touch.
    """
    least_decades = gap * math.log10(high / low)
    steps = next((s for s, ratio in _TICK_STEPS if math.log10(ratio) >= least_decades), (1,))
    powers = range(math.ceil(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    ticks = [t for power in powers for step in steps if low <= (t := step * 10.0**power) <= high]

    def label(value: float, _: object) -> str:
        unit_s, unit = time_unit(value)
        return f"{value / unit_s:,g} {unit}" if time else f"{value:,g}{sign}"

    axis.set_major_locator(FixedLocator(ticks[:: math.ceil(least_decades)]))
    axis.set_major_formatter(FuncFormatter(label))
    axis.set_minor_locator(NullLocator())


def render(chart: Chart, kinds: Sequence[str], salt: str) -> list[bytes]:
    """Draw a chart once, and give it as each of `kinds`: "svg", "pdf" or "png".

    `salt` keeps an SVG's identifiers apart from those of other charts on the same page.
    """
    with canvas(chart.height_pt) as figure, warnings.catch_warnings():
        # A character that the font lacks becomes a box; the text beside the chart has it whole.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        matplotlib.rcParams["svg.hashsalt"] = salt
        chart.draw(figure)
        for text in figure.findobj(Text):
            text.set_text("\n".join(map(printable, text.get_text().split("\n"))))
        return [_saved(figure, kind) for kind in kinds]


def _saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=_RASTER_DPI, metadata=dict.fromkeys(_STAMPS[kind]))
    return file.getvalue()


def inline_svg(svg: str) -> str:
    """An SVG file as an element of a page, which gives it its size."""
    svg = re.sub(r"<svg [^>]*(viewBox=\"[^\"]*\")[^>]*>", r"<svg \1>", svg[svg.index("<svg") :])
    return re.sub(r"<g id=\"[^\"]*\"", "<g", svg)
