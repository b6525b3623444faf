"""A sweep's curves: times, speed-ups over the baseline, and scaling with threads."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from ...record.schema import Setting
from ..analysis.studies.crossover import Crossover
from ..analysis.studies.series import Curve, Curves, Sample, shown
from ..document import Chart
from .canvas import INK, MUTED, SMALL_PT, WIDTH_PT, log_ticks, mark, panel, text_width_pt

_PLOT_PT, _AXIS_PT, _LEGEND_ROW_PT, _LEGEND_COLUMNS = 200, 36, 14, 3
_LANE = 0.04  # Of the height, for each crossover.
_LEFT_PT, _RIGHT_PT = 58, WIDTH_PT - 14
_PEER_DASHES = ((1, 1.5), (5, 1.5, 1, 1.5), (8, 2), (3, 1.5, 1, 1.5, 1, 1.5))
_HOW = "Dashed lines and hollow marks are simple variants, and grey lines are libraries."

Bounds = tuple[float, float, float]  # A value, with the low and high ends of its interval.
Measure = Callable[[Curve, Sample], Bounds | None]


def totals_chart(curves: Curves, title: str) -> Chart:
    def total(_: Curve, sample: Sample) -> Bounds:
        return sample.entry.total.median_s, sample.entry.total.low_s, sample.entry.total.high_s

    note = f"Medians with transfers, and their 95% intervals. {_HOW}"
    return _chart("times", title, note, curves, curves.all, total, "Total time", lambda axes: None)


def speedups_chart(curves: Curves, found: Sequence[Crossover], title: str) -> Chart:
    baseline = curves.baseline
    assert baseline is not None
    crossing = [crossover for crossover in found if crossover.estimate]

    def annotate(axes: Any) -> None:
        axes.axhline(1, color=INK, linewidth=0.9)
        low, high = axes.get_ylim()
        axes.set_ylim(low / (high / low) ** (_LANE * len(crossing)), high)
        below = {"transform": axes.get_xaxis_transform()}
        for lane, crossover in enumerate(crossing, 1):
            style, y = _style(crossover.curve, []), 0.85 * _LANE * lane
            span = [crossover.last_loss, crossover.first_win]
            axes.plot(span, [y, y], color=style["color"], linewidth=4, alpha=0.4, **below)
            axes.plot(crossover.estimate, y, **style, **below)

    note = f"Above the black line, a row beats {curves.baseline_name} with its transfers counted."
    if crossing:
        note += " Each band at the foot is a crossover's interval, with its estimate marked."
    others = [curve for curve in curves.all if curve is not baseline]

    def speedup(_: Curve, sample: Sample) -> Bounds | None:
        return _ratio(baseline.at(sample.value), sample)

    return _chart("speed-ups", title, note, curves, others, speedup, "Speed-up", annotate)


def scaling_chart(curves: Curves, scaling: Sequence[Curve], title: str) -> Chart:
    def annotate(axes: Any) -> None:
        counts = [sample.number for sample in scaling[0].samples]
        axes.plot(counts, [count / counts[0] for count in counts], color=INK, linewidth=0.9)

    def speedup(curve: Curve, sample: Sample) -> Bounds | None:
        return (1, 1, 1) if sample is curve.samples[0] else _ratio(curve.samples[0], sample)

    note = "Each row against itself on the fewest threads. The black line is perfect scaling."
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
    legend_pt = _LEGEND_ROW_PT * math.ceil(len(drawn) / _LEGEND_COLUMNS) + 6

    def draw(figure: Figure) -> None:
        axes = panel(figure, _LEFT_PT, _RIGHT_PT, 6, _AXIS_PT + legend_pt)
        places = _place_points(axes, curves)
        keys = []
        for curve in drawn:
            style = _style(curve, [other for other in drawn if other.entry.peer])
            keys.append(Line2D([], [], label=curve.entry.name, **style))
            found = [(s, bounds) for s in curve.samples if (bounds := measure(curve, s))]
            xs = [places[sample.value] for sample, _ in found]
            axes.plot(xs, [bounds[0] for _, bounds in found], **style)
            for x, (sample, (y, low, high)) in zip(xs, found, strict=True):
                axes.plot([x, x], [low, high], color=curve.entry.colour, linewidth=0.8, zorder=1)
                if sample.entry.row.extrapolated:
                    axes.annotate("≈", (x, y), (-10, 2), textcoords="offset points", color=MUTED)
        axes.set(yscale="log", ylabel=f"{quantity} (log scale)")
        annotate(axes)
        axes.grid()
        low, high = axes.get_ylim()
        log_ticks(axes.yaxis, low, high, 2 * SMALL_PT / _PLOT_PT, time=name == "times")
        figure.legend(handles=keys, loc="lower center", ncols=_LEGEND_COLUMNS, handlelength=3)

    if any(sample.entry.row.extrapolated for curve in drawn for sample in curve.samples):
        note += " ≈ marks an extrapolated time."
    return Chart(name, title, note, 6 + _PLOT_PT + _AXIS_PT + legend_pt, draw)


def _style(curve: Curve, peers: list[Curve]) -> dict[str, Any]:
    style = mark(curve.entry, curve.samples[-1].standings)
    style |= {"color": curve.entry.colour, "linewidth": 1.3, "markersize": style["markersize"] - 2}
    if curve.entry.peer:
        return style | {"linestyle": (0, _PEER_DASHES[peers.index(curve) % len(_PEER_DASHES)])}
    dashes = {"simple": (0, (3, 2)), "tuned": "solid"}
    return style | {"linestyle": dashes.get(curve.entry.row.level, "dotted")}


def _place_points(axes: Any, curves: Curves) -> dict[Setting, float]:
    """Positive numbers go on a logarithmic axis, and anything else side by side."""
    values = list(curves.points)
    numeric = all(type(v) in (int, float) and float(str(v)) > 0 for v in values)
    places = {v: float(str(v)) if numeric else float(i) for i, v in enumerate(values)}
    axes.set_xscale("log" if numeric else "linear")
    axes.set_xlabel(f"{curves.sweep.over} (log scale)" if numeric else curves.sweep.over)
    along = {v: math.log(x) if numeric else x for v, x in places.items()}
    per_unit_pt = 0.9 * (_RIGHT_PT - _LEFT_PT) / (along[values[-1]] - along[values[0]] or 1)
    ticked: list[Setting] = []
    # Points with every row first, so that labels fall on the sweep's regular steps.
    for value in sorted(values, key=lambda v: (len(curves.points[v].ranked), along[v]))[::-1]:
        width_pt = text_width_pt(_short(value), SMALL_PT) + 8
        if all(abs(along[value] - along[other]) * per_unit_pt > width_pt for other in ticked):
            ticked.append(value)
    axes.set_xticks([places[value] for value in ticked], [_short(value) for value in ticked])
    axes.xaxis.set_minor_locator(NullLocator())
    return places


def _short(value: Setting) -> str:
    for scale, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if isinstance(value, int) and value >= max(scale, 10**4):
            return f"{value / scale:.3g}{suffix}"
    return shown(value)
