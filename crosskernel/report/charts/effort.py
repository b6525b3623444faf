"""Source lines against speed, with the Pareto frontier."""

from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure

from ..analysis.standings import Entry, Standings, paths_differ
from ..analysis.titles import effort_title
from ..document import Chart
from ..wording import EXTRAPOLATED_LEGEND, INTRINSICS, INTRINSICS_LEGEND, marked
from .canvas import (
    INK,
    MUTED,
    SMALL_PT,
    WIDTH_PT,
    log_ticks,
    mark,
    on_page,
    panel,
    text_width_pt,
    write_label,
)
from .labels import Box, Point, place_labels

_HEIGHT_PT = 310


def effort_chart(standings: Standings) -> Chart | None:
    if mixed := paths_differ(*standings.ranked):
        standings = standings.without_transfers()
    entries = [entry for entry in standings.ranked if entry.effort and entry.sloc]
    if len(entries) < 2 or not set(standings.frontier()) <= set(entries):
        return None
    baseline = standings.baseline
    points = {e: (float(e.sloc), standings.speedup(e) or e.total.median_s) for e in entries}
    heights = [y for _, y in points.values()]
    margin = max((max(heights) / min(heights)) ** 0.13, 1.4)
    low, high = min(heights) / margin, max(heights) * margin
    fewest = min(entry.sloc for entry in entries) / 1.6
    widest = max(entry.sloc for entry in entries) * 3  # With room for labels on the right.

    def draw(figure: Figure) -> None:
        axes = panel(figure, 56, WIDTH_PT - 8, 6, 32)
        # Faster is always up, so times run downwards.
        axes.set(xscale="log", xlim=(fewest, widest))
        axes.set(yscale="log", ylim=(low, high) if baseline else (high, low))
        axes.set_xlabel("Source lines, kernel and host (log scale)")
        measure = (
            marked(f"Speed-up over {baseline.name}", baseline.row.extrapolated)
            if baseline
            else "Time"
            if mixed
            else "Total"
        )
        axes.set_ylabel(f"{measure}, {'without' if mixed else 'with'} transfers (log scale)")
        log_ticks(axes.xaxis, fewest, widest, 0.09, time=False, sign="")
        log_ticks(axes.yaxis, low, high, 0.09, time=baseline is None)
        axes.grid()
        steps = _staircase([points[entry] for entry in standings.frontier()], widest)
        axes.plot(*zip(*steps, strict=True), color=MUTED, linewidth=1, linestyle="--")
        for entry, point in points.items():
            axes.plot(*point, **mark(entry, standings))
        _label(axes, standings, points, steps)

    note = (
        "The dashed line is the Pareto frontier, with its rows in bold: longer code joins it only"
        " by being clearly faster. Hollow markers are simple code."
    )
    if baseline:
        note += f" The baseline is {baseline.label}."
    if baseline and baseline.row.extrapolated:
        note += " Its time is extrapolated, and so is every speed-up."
    if any(entry.row.extrapolated for entry in entries):
        note += f" {EXTRAPOLATED_LEGEND}."
    if any(entry.intrinsics for entry in entries):
        note += f" A row with {INTRINSICS_LEGEND}."
    title = effort_title(standings)
    if mixed:
        note += " Transfers are left out, since the GPU rows took different paths."
        title += ", in compute alone"
    return Chart("effort", title, note, _HEIGHT_PT, draw)


def _staircase(corners: list[Point], right: float) -> list[Point]:
    """Speed stays where it is until there are lines enough for the next row."""
    steps = corners[:1]
    for (_, y), (next_x, next_y) in pairwise(corners):
        steps += [(next_x, y), (next_x, next_y)]
    return [*steps, (right, steps[-1][1])]


def _text(entry: Entry) -> str:
    details = {
        "CPU": entry.row.device == "cpu",
        "stale": entry.stale,
    }
    shown = ", ".join(detail for detail, applies in details.items() if applies)
    name = entry.name + INTRINSICS * entry.intrinsics
    return marked(f"{name} ({shown})" if shown else name, entry.row.extrapolated)


def _label(axes: Any, standings: Standings, points: dict[Entry, Point], steps: list[Point]) -> None:
    frontier = standings.frontier()
    texts = [_text(entry) for entry in points]
    spots = [on_page(axes, point) for point in points.values()]
    widths = [
        text_width_pt(text, SMALL_PT) * (1.05 if entry in frontier else 0.95)
        for entry, text in zip(points, texts, strict=True)
    ]
    lines = [
        Box(min(x0, x1) - 1, min(y0, y1) - 1, max(x0, x1) + 1, max(y0, y1) + 1)
        for (x0, y0), (x1, y1) in pairwise(on_page(axes, step) for step in steps)
    ]
    boxes = place_labels(spots, widths, SMALL_PT + 2, Box(*axes.bbox.extents), lines)
    for entry, text, spot, box in zip(points, texts, spots, boxes, strict=True):
        bold = entry in frontier
        style = {"color": INK if bold else MUTED, "weight": "bold" if bold else "normal"}
        write_label(axes, text, spot, box, **style)
