"""Lines of code against speed, with a series for each programming model."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.figure import Figure

from ...record.statistics import beats
from ..analysis.collection import grouped
from ..analysis.means import mean_case
from ..analysis.standings import Entry, Standings, leaders, paths_differ
from ..analysis.verdict import comparison
from ..document import Chart
from ..wording import EXTRAPOLATED, EXTRAPOLATED_LEGEND, INTRINSICS, INTRINSICS_LEGEND, times
from .canvas import MOST_SERIES, MUTED, WIDTH_PT, label_points, log_ticks, mark, panel
from .labels import Point

_HEIGHT_PT, _LEFT_PT, _DIGIT_PT = 250, 56, 6


def effort_chart(cases: Sequence[Standings], note: str = "") -> Chart | None:
    """Of one case, or of the geometric means over several."""
    if mixed := any(paths_differ(*standings.ranked) for standings in cases):
        cases = [standings.without_transfers() for standings in cases]
    standings = mean_case(cases) if cases[1:] else cases[0]
    counted = [entry for entry in standings.ranked if entry.effort and entry.sloc]
    models = list(grouped(counted, lambda entry: entry.row.backend).values())[:MOST_SERIES]
    points = {
        entry: (float(entry.sloc), standings.speedup(entry) or entry.total.median_s)
        for entries in models
        for entry in entries
    }
    if len(points) < 2:
        return None
    baseline = standings.baseline
    measure = f"Speed-up over {baseline.name}" if baseline else "Time"
    xs, ys = zip(*points.values(), strict=True)
    margin = max((max(ys) / min(ys)) ** 0.1, 1.4)
    low, high, fewest, widest = min(ys) / margin, max(ys) * margin, min(xs) / 1.4, max(xs) * 2.2
    more_digits = max(0, math.floor(-math.log10(low)) - 1) if baseline else 0  # Than 0.01× has.

    def draw(figure: Figure) -> None:
        axes = panel(figure, _LEFT_PT + _DIGIT_PT * more_digits, WIDTH_PT - 8, 6, 32)
        axes.set(xscale="log", xlim=(fewest, widest), xlabel="Lines of code")
        # Faster is always up, so times run downwards.
        axes.set(yscale="log", ylim=(low, high) if baseline else (high, low), ylabel=measure)
        log_ticks(axes.xaxis, fewest, widest, 0.09, time=False, sign="")
        log_ticks(axes.yaxis, low, high, 0.09, time=baseline is None)
        axes.grid()
        _draw_models(axes, standings, models, points)

    notes = {
        note: True,
        "A line runs from simple code (hollow) to tuned.": True,
        "Small marks are other steps.": any(entry.row.level == "rung" for entry in points),
        "Times leave out transfers." if mixed else "Times include transfers.": any(
            entry.row.device == "gpu" for entry in points
        ),
        f"{EXTRAPOLATED_LEGEND}.": any(_rough(entry, standings) for entry in points),
        f"{INTRINSICS_LEGEND}.": any(entries[0].intrinsics for entries in models),
    }
    title = _title(list(points)) + (", in compute alone" if mixed else "")
    said = " ".join(text for text, applies in notes.items() if text and applies)
    return Chart("effort", title, said, _HEIGHT_PT, draw)


def _rough(entry: Entry, standings: Standings) -> bool:
    return entry.row.extrapolated or standings.speedup_extrapolated(entry)


def _title(entries: Sequence[Entry]) -> str:
    """Of those that tie for fastest, the shortest says what that speed costs."""
    best = min(leaders(entries), key=lambda entry: entry.sloc)
    shorter = [entry for entry in entries if entry.sloc < best.sloc]
    enough = f"More code is no faster: nothing beats {best.name}, at {best.sloc_words}"
    if not shorter:
        return enough
    # On the same device if possible, or the device's speed would be credited to the code.
    rival = min(
        shorter,
        key=lambda e: (e.row.device != best.row.device, e.row.level == "rung", e.row.extrapolated),
    )
    simple = (e for e in shorter if (e.row.device, e.row.level) == (best.row.device, "simple"))
    rival = next(iter(leaders(list(simple))), rival)
    if not beats(best.total, rival.total):
        return enough
    lines = times(best.sloc / rival.sloc)
    return f"With {lines} the lines, {best.name} {comparison(best, rival)} {rival.name}"


def _draw_models(
    axes: Any, standings: Standings, models: list[list[Entry]], points: dict[Entry, Point]
) -> None:
    labels = []
    lines: list[tuple[Point, Point]] = []
    on_gpu = any(entry.row.device == "gpu" for entry in points)
    for entries in models:
        best = entries[0]
        ends = [points[entry] for entry in entries if entry.row.level != "rung"]
        lines += pairwise(ends)
        axes.plot(*zip(*ends, strict=True), color=best.colour, linewidth=1.2)
        for entry in entries:
            small = {"markersize": 3} if entry.row.level == "rung" else {}
            axes.plot(*points[entry], **(mark(entry, standings) | small))
            if _rough(entry, standings):
                place = {"textcoords": "offset points", "color": MUTED, "va": "center"}
                axes.annotate(EXTRAPOLATED, points[entry], (-14, 0), **place)
        where = " (CPU)" if on_gpu and best.row.device == "cpu" else ""
        labels.append((best.title + INTRINSICS * best.intrinsics + where, points[best]))
    label_points(axes, labels, list(points.values()), lines)
