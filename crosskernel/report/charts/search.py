"""A search's candidates: as a heat map, and as stacked bars."""

from typing import Any

from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from ...record.schema import FAILURES, CaseInfo, Row, Search
from ..analysis.studies.candidates import compute_s, counting
from ..document import Chart
from ..wording import figure as rounded
from ..wording import listed, percent, time_unit, times
from .canvas import INK, MUTED, SMALL_PT, WIDTH_PT, panel, text_width_pt

_CELL_PT, _BAR_PT = 26, 12
_LEAST_SPAN = 1.5  # Of the colour scale, so that noise does not look like a landscape.


def _axes_of(search: Search) -> list[str]:
    """The parameters that vary, first those that move the time most when the others are best."""

    def effect(key: str) -> float:
        rows = counting(search)
        values = {row.tuning[key] for row in rows}
        return max(min(compute_s(r) for r in rows if r.tuning[key] == value) for value in values)

    return sorted((k for k, values in search.space.items() if len(values) > 1), key=effect)[::-1]


def landscape_chart(search: Search, name: str) -> Chart:
    across, *others = _axes_of(search)
    down = others[0] if others else ""
    xs, ys = sorted(search.space[across]), sorted(search.space.get(down, (0,)))
    times_s = [compute_s(row) for row in counting(search)]
    least_s, (unit_s, unit) = min(times_s), time_unit(min(times_s))
    shade = LogNorm(least_s, max(*times_s, _LEAST_SPAN * least_s))

    def draw_cell(axes: Any, x: int, y: int) -> None:
        place = (xs[x], ys[y])
        rows = [
            r for r in search.candidates if (r.tuning.get(across), r.tuning.get(down, 0)) == place
        ]
        time_s = min((compute_s(row) for row in rows if row.outcome == "ok"), default=None)
        level = 0.0 if time_s is None else float(shade(time_s))
        fill = "white" if time_s is None else colormaps["cividis_r"](level)
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, facecolor=fill, edgecolor="white"))
        if time_s == least_s:
            box = Rectangle((x - 0.47, y - 0.45), 0.94, 0.9, fill=False, edgecolor=INK, lw=1.5)
            axes.add_patch(box).set_zorder(3)
        text = "failed" if any(row.outcome in FAILURES for row in rows) else "–" if rows else ""
        text = text if time_s is None else rounded(time_s / unit_s)
        colour = "white" if level > 0.5 else INK
        axes.text(x, y, text, ha="center", va="center", size=SMALL_PT, color=colour)

    def draw(figure: Figure) -> None:
        axes = panel(figure, 62, WIDTH_PT - 14, 6, 36)
        for y in range(len(ys)):
            for x in range(len(xs)):
                draw_cell(axes, x, y)
        axes.set(xlim=(-0.5, len(xs) - 0.5), ylim=(-0.5, len(ys) - 0.5), xlabel=across, ylabel=down)
        axes.set_xticks(range(len(xs)), map(str, xs))
        axes.set_yticks(range(len(ys)) if down else [], map(str, ys) if down else [])
        axes.spines[["left", "bottom"]].set_visible(False)

    note = f"Compute time in {unit}; lighter is faster, and the fastest is boxed."
    if others[1:]:
        note += f" Each cell has its best {listed(others[1:])}."
    note += " An empty cell was not tried, and one with a dash cannot run."
    title = f"{name}: the worst candidate takes {times(max(times_s) / least_s)} the best one's time"
    key = f"{search.backend}-{search.variant}-landscape"
    return Chart(key, title, note, 42 + _CELL_PT * len(ys), draw)


def _parts_s(row: Row, case: CaseInfo) -> dict[str, float]:
    copy_s = row.phases.upload.median_s + row.phases.download.median_s if row.phases else 0
    return {"load": case.load_s or 0, "copy": copy_s, "compute": compute_s(row)}


def bars_chart(search: Search, case: CaseInfo, name: str, colour: str) -> Chart:
    keys = [key for key, values in search.space.items() if len(values) > 1]
    rows = sorted(counting(search), key=lambda row: [row.tuning[key] for key in keys])
    labels = [" × ".join(str(row.tuning[key]) for key in keys) for row in rows]
    parts = [_parts_s(row, case) for row in rows]
    unit_s, unit = time_unit(max(sum(part.values()) for part in parts))
    fills: dict[str, dict[str, Any]] = {
        "load": {"facecolor": "#f2f2f2", "hatch": "....."},
        "copy": {"facecolor": "#f2f2f2", "hatch": "/////"},
        "compute": {"facecolor": colour},
    }
    fills = {phase: fill for phase, fill in fills.items() if parts[0][phase]}

    def draw(figure: Figure) -> None:
        left_pt = 12 + max(text_width_pt(label, SMALL_PT) for label in labels)
        axes = panel(figure, left_pt, WIDTH_PT - 14, 20, 34)
        for y, part in enumerate(parts):
            start = 0.0
            for phase, fill in fills.items():
                axes.barh(y, part[phase] / unit_s, 0.7, start, edgecolor=MUTED, lw=0.5, **fill)
                start += part[phase] / unit_s
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"Time, {unit}")
        axes.set_yticks(range(len(rows)), labels)
        axes.grid(axis="x")
        handles = [Patch(label=k, edgecolor=MUTED, linewidth=0.5, **f) for k, f in fills.items()]
        figure.legend(handles=handles, loc="upper right", ncols=3, borderaxespad=0.1)

    best = min(parts, key=lambda part: part["compute"])
    title = f"{name}: compute is {percent(best['compute'] / sum(best.values()))} of the best's time"
    note = f"A bar for each {' × '.join(keys)}. Only compute depends on them."
    if not case.load_s:
        note += " The input was generated, so there is no load."
    key = f"{search.backend}-{search.variant}-bars"
    return Chart(key, title, note, 54 + _BAR_PT * len(rows), draw)
