"""Operations a second against operations a byte, under a device's two measured ceilings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from ...record.schema import Ceilings
from ..analysis.standings import Entry, Standings
from ..wording import rate
from .canvas import (
    INK,
    MUTED,
    SMALL_PT,
    WIDTH_PT,
    backend_legend,
    mark,
    on_page,
    panel,
    text_width_pt,
    write_label,
)
from .labels import Box, Point, place_labels

HEIGHT_PT = 300
_GIGA = 1e9
_ROOF_PIECES = 40


@dataclass(frozen=True)
class Stack:
    """One case's rows. They do the same least work, so they share an intensity."""

    label: str
    standings: Standings
    entries: list[Entry]  # The highest first.

    @property
    def intensity(self) -> float:
        case = self.standings.case
        return case.flops_per_step / case.bytes_per_step

    @property
    def points(self) -> list[Point]:
        return [(self.intensity, (entry.row.flops_per_s or 0) / _GIGA) for entry in self.entries]


def draw_roofline(figure: Figure, stacks: Sequence[Stack], ceilings: Ceilings) -> None:
    slope, peak = ceilings.copy_bytes_per_s / _GIGA, ceilings.flops_per_s / _GIGA
    ridge = peak / slope
    xs, ys = zip(*(point for stack in stacks for point in stack.points), strict=True)
    left, right = min(*xs, ridge / 10) / 3, max(*xs, ridge * 10) * 3
    axes = panel(figure, 66, WIDTH_PT - 12, 22, 32)
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set_ylim(min(*ys, left * slope) / 2, max(*ys, peak) * 3)
    axes.set(xlabel="Operations a byte (log scale)", ylabel="GFLOP/s (log scale)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_locator(NullLocator())
    axes.grid()
    (roof,) = axes.plot([left, ridge, right], [left * slope, peak, peak], color=INK, linewidth=1.4)
    roof.set_label(
        f"Roof: {rate(ceilings.copy_bytes_per_s, 'B')}, {rate(ceilings.flops_per_s, 'FLOP')}"
    )
    key = axes.legend(handles=[roof], loc="upper left", borderaxespad=0.2, handlelength=1.4)
    for stack in stacks:
        axes.plot(*zip(*stack.points, strict=True), color=MUTED, linewidth=0.5)
        for entry, point in reversed(list(zip(stack.entries, stack.points, strict=True))):
            axes.plot(*point, **(mark(entry, stack.standings) | {"markersize": 5.5}))
    backend_legend(figure, [(e, stack.standings) for stack in stacks for e in stack.entries])

    along = (left * (right / left) ** (i / _ROOF_PIECES) for i in range(_ROOF_PIECES + 1))
    lines = [Box.around(on_page(axes, (x, min(x * slope, peak))), 7, 7) for x in along]
    taken = [Box.around(on_page(axes, p), 8, 8) for stack in stacks for p in stack.points[1:]]
    _label(axes, stacks, lines, [*taken, Box(*key.get_window_extent().extents)])


def _label(axes: Any, stacks: Sequence[Stack], lines: list[Box], taken: list[Box]) -> None:
    spots = [on_page(axes, stack.points[0]) for stack in stacks]
    widths = [text_width_pt(stack.label, SMALL_PT) for stack in stacks]
    boxes = place_labels(spots, widths, SMALL_PT + 2, Box(*axes.bbox.extents), lines, taken)
    for stack, spot, box in zip(stacks, spots, boxes, strict=True):
        write_label(axes, stack.label, spot, box, color=INK)
