"""A sweep's curves: times, speed-ups over the baseline, and scaling with threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ...record.schema import Setting
from ..analysis.collection import grouped
from ..analysis.studies.series import Curve, Curves, Sample, short
from ..document import Chart
from .canvas import (
    INK,
    MOST_SERIES,
    MUTED,
    SMALL_PT,
    WIDTH_PT,
    clipped,
    log_ticks,
    mark,
    panel,
    text_width_pt,
)
from .labels import Point, spread

_PLOT_PT, _AXIS_PT = 170, 34
_LEFT_PT, _RIGHT_PT = 58, WIDTH_PT - 88  # Names go on the right.

Bounds = tuple[float, float, float]  # A value, with the low and high ends of its interval.
Measure = Callable[[Curve, Sample], Bounds | None]


def totals_chart(curves: Curves, title: str) -> Chart:
    def total(_: Curve, sample: Sample) -> Bounds:
        return sample.entry.total.median_s, sample.entry.total.low_s, sample.entry.total.high_s

    note = "Medians with transfers, and their 95% intervals."
    return _chart("times", title, note, curves, curves.all, total, "Total time", lambda axes: None)


def speedups_chart(curves: Curves, title: str) -> Chart:
    baseline = curves.baseline
    assert baseline is not None

    def annotate(axes: Any) -> None:
        axes.axhline(1, color=INK, linewidth=0.9)

    note = f"Above the black line, code beats {curves.baseline_name}, transfers included."
    others = [curve for curve in curves.all if curve is not baseline] or curves.all

    def speedup(_: Curve, sample: Sample) -> Bounds | None:
        return _ratio(baseline.at(sample.value), sample)

    return _chart("speed-ups", title, note, curves, others, speedup, "Speed-up", annotate)


def scaling_chart(curves: Curves, scaling: Sequence[Curve], title: str) -> Chart:
    def annotate(axes: Any) -> None:
        counts = [sample.number for sample in scaling[0].samples]
        axes.plot(counts, [count / counts[0] for count in counts], color=INK, linewidth=0.9)

    def speedup(curve: Curve, sample: Sample) -> Bounds | None:
        return (1, 1, 1) if sample is curve.samples[0] else _ratio(curve.samples[0], sample)

    note = "Each against itself on the fewest threads. The black line is perfect scaling."
    return _chart("scaling", title, note, curves, scaling, speedup, "Speed-up", annotate)


def _ratio(slow: Sample | None, fast: Sample) -> Bounds | None:
    if slow is None:
        return None
    a, b = slow.entry.total, fast.entry.total
    return a.median_s / b.median_s, a.low_s / b.high_s, a.high_s / b.low_s


def _chart(
    name: str,
    title: str,
    note: str,
    curves: Curves,
    drawn: Sequence[Curve],
    measure: Measure,
    quantity: str,
    annotate: Callable[[Any], None],
) -> Chart:
    left_out = len(drawn) - MOST_SERIES
    drawn = _foremost(drawn)

    def draw(figure: Figure) -> None:
        axes = panel(figure, _LEFT_PT, _RIGHT_PT, 6, _AXIS_PT)
        places = _place_points(axes, curves)
        ends = {}
        for curve in drawn:
            found = [(s, bounds) for s in curve.samples if (bounds := measure(curve, s))]
            xs = [places[sample.value] for sample, _ in found]
            axes.plot(xs, [bounds[0] for _, bounds in found], **_style(curve))
            if found:
                ends[clipped(curve.entry.name)] = xs[-1], found[-1][1][0]
            for x, (sample, (y, low, high)) in zip(xs, found, strict=True):
                axes.plot([x, x], [low, high], color=curve.entry.colour, linewidth=0.8, zorder=1)
                if sample.entry.row.extrapolated:
                    axes.annotate("≈", (x, y), (-10, 2), textcoords="offset points", color=MUTED)
        axes.set(yscale="log", ylabel=quantity)
        annotate(axes)
        axes.grid()
        low, high = axes.get_ylim()
        log_ticks(axes.yaxis, low, high, 2 * SMALL_PT / _PLOT_PT, time=name == "times")
        _name_ends(axes, ends)

    if left_out > 0:
        note += f" Each model's fastest is drawn first, leaving out {left_out} more."
    if any(sample.entry.row.extrapolated for curve in drawn for sample in curve.samples):
        note += " ≈ marks an extrapolated time."
    return Chart(name, title, note, 6 + _PLOT_PT + _AXIS_PT, draw)


def _foremost(curves: Sequence[Curve]) -> list[Curve]:
    """The fastest of each model and of the libraries, and then others while there is room."""
    values = list(dict.fromkeys(s.value for c in curves for s in c.samples))
    last = max(reversed(values), key=lambda value: sum(bool(c.at(value)) for c in curves))
    ordered = sorted(
        curves, key=lambda c: s.entry.total.median_s if (s := c.at(last)) else math.inf
    )
    firsts = [own[0] for own in grouped(ordered, lambda curve: curve.key[0]).values()]
    return [*firsts, *(c for c in ordered if all(c is not first for first in firsts))][:MOST_SERIES]


def _name_ends(axes: Any, ends: dict[str, Point]) -> None:
    """In the right margin, each joined to its curve's last point."""
    frame, to_data = axes.bbox, axes.transData.inverted().transform
    axes.autoscale(False)
    wanted = [axes.transData.transform(end)[1] for end in ends.values()]
    places = spread(wanted, [SMALL_PT + 2] * len(ends), frame.y0, frame.y1)
    for (name, end), y in zip(ends.items(), places, strict=True):
        start = to_data((frame.x1 + 4, y))
        axes.plot(*zip(end, start, strict=True), color=MUTED, linewidth=0.4, clip_on=False)
        axes.text(*start, f" {name}", va="center", size=SMALL_PT)


def _style(curve: Curve) -> dict[str, Any]:
    style = mark(curve.entry, curve.samples[-1].standings)
    style |= {"color": curve.entry.colour, "linewidth": 1.3, "markersize": style["markersize"] - 2}
    dashes = {"simple": (0, (3, 2)), "tuned": "solid"}
    return style | {"linestyle": dashes.get(curve.entry.row.level, "dotted")}


def _place_points(axes: Any, curves: Curves) -> dict[Setting, float]:
    """Positive numbers go on a logarithmic axis, and anything else side by side."""
    values = list(curves.points)
    numeric = all(type(v) in (int, float) and float(str(v)) > 0 for v in values)
    places = {v: float(str(v)) if numeric else float(i) for i, v in enumerate(values)}
    axes.set_xscale("log" if numeric else "linear")
    axes.set_xlabel(curves.sweep.over)
    along = {v: math.log(x) if numeric else x for v, x in places.items()}
    per_unit_pt = 0.9 * (_RIGHT_PT - _LEFT_PT) / (along[values[-1]] - along[values[0]] or 1)
    ticked: list[Setting] = []
    # Points with every row first, so that labels fall on the sweep's regular steps.
    for value in sorted(values, key=lambda v: (len(curves.points[v].ranked), along[v]))[::-1]:
        width_pt = text_width_pt(short(value), SMALL_PT) + 8
        if all(abs(along[value] - along[other]) * per_unit_pt > width_pt for other in ticked):
            ticked.append(value)
    axes.set_xticks([places[value] for value in ticked], [short(value) for value in ticked])
    axes.xaxis.set_minor_locator(NullLocator())
    return places
