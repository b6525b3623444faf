"""A ladder of optimisations: each rung's compute time and gain, beside the lines that it cost."""

from typing import Any

from matplotlib.figure import Figure

from ..analysis.ladders import Rung
from ..analysis.standings import Standings, compute_of
from ..analysis.titles import ladder_title
from ..document import Chart
from ..wording import EXTRAPOLATED_LEGEND, INTRINSICS_LEGEND, marked, seconds
from .canvas import INK, MUTED, SMALL_PT, WIDTH_PT, mark, panel, text_width_pt, time_axis

_ROW_PT = 30
_LINES_PT = 108
_TIME_LABEL_PT = 90  # Room for "≈12.3× as long" after the last marker.
_LINES_LABEL_PT = 40


def ladder_chart(rungs: list[Rung], standings: Standings) -> Chart:
    left_pt = min(8 + max(text_width_pt(_name(rung)) for rung in rungs), WIDTH_PT / 3)
    right_pt = WIDTH_PT - _LINES_PT - 18

    def draw(figure: Figure) -> None:
        _draw_times(panel(figure, left_pt, right_pt, 4, 32), rungs, standings, right_pt - left_pt)
        _draw_lines(panel(figure, right_pt + 14, WIDTH_PT - 4, 4, 32), rungs)

    devices = " and ".join(sorted({(rung.entry.row.device or "").upper() for rung in rungs}))
    note = (
        f"Compute on the {devices}, with launch cost and without the first upload and the last"
        " download. Gains and added lines are against the rung above."
    )
    if any(rung.extrapolated for rung in rungs):
        note += f" {EXTRAPOLATED_LEGEND}."
    if any(rung.entry.intrinsics for rung in rungs):
        note += f" A count with {INTRINSICS_LEGEND}."
    name = f"ladder-{rungs[0].entry.row.backend}"
    return Chart(name, ladder_title(rungs), note, 4 + _ROW_PT * len(rungs) + 32, draw)


def _name(rung: Rung) -> str:
    return rung.entry.row.variant + (" (stale)" if rung.entry.stale else "")


def _annotate(axes: Any, x: float, y: int, value: str, change: str) -> None:
    style = {"textcoords": "offset points", "size": SMALL_PT, "va": "center"}
    axes.annotate(value, (x, y), (7, 5 if change else 0), color=MUTED, **style)
    axes.annotate(change, (x, y), (7, -5), color=INK, weight="bold", **style)


def _draw_times(axes: Any, rungs: list[Rung], standings: Standings, width_pt: float) -> None:
    times_s = [compute_of(rung.entry).median_s for rung in rungs]
    time_axis(axes, times_s, width_pt, _TIME_LABEL_PT)
    axes.set(ylim=(len(rungs) - 0.5, -0.5), xlabel="Compute time (log scale)")
    axes.set_yticks(range(len(rungs)), [_name(rung) for rung in rungs], color=INK, size="medium")
    axes.tick_params(axis="y", length=0)
    left_s, _ = axes.get_xlim()
    for y, (rung, time_s) in enumerate(zip(rungs, times_s, strict=True)):
        axes.plot([left_s, time_s], [y, y], color=rung.entry.colour, linewidth=1, linestyle=":")
        axes.plot(time_s, y, **mark(rung.entry, standings))
        value = marked(seconds(time_s), rung.entry.row.extrapolated)
        _annotate(axes, time_s, y, value, rung.gain_text)


def _draw_lines(axes: Any, rungs: list[Rung]) -> None:
    lines = [rung.entry.sloc for rung in rungs]
    widest = max(*lines, 1) * _LINES_PT / (_LINES_PT - _LINES_LABEL_PT)
    axes.set(xlim=(0, widest), ylim=(len(rungs) - 0.5, -0.5), yticks=[], xlabel="Source lines")
    axes.locator_params(axis="x", nbins=3, integer=True)
    # A tick at the far edge would have its label cut off.
    axes.set_xticks([tick for tick in axes.get_xticks() if 0 <= tick <= 0.9 * widest])
    axes.barh(range(len(rungs)), lines, height=0.5, color=rungs[0].entry.colour)
    for y, rung in enumerate(rungs):
        _annotate(axes, rung.entry.sloc, y, rung.entry.sloc_text, rung.added_text)
