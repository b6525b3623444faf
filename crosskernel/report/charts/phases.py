"""Where each row's time goes.

Totals span orders of magnitude, and a stack on a logarithmic axis would misstate its parts. So the
totals have a logarithmic panel, and the phases are stacked beside it as shares.
"""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ..analysis.standings import Entry, Standings
from ..analysis.titles import phases_title
from ..document import Chart
from ..wording import EXTRAPOLATED_LEGEND, marked, seconds
from .canvas import INK, MUTED, SMALL_PT, WIDTH_PT, mark, panel, text_width_pt, time_axis

_ROW_PT = 24
_TIME_LABEL_PT = 54  # Room for "≈9.40 ms" after the last marker.
_SHARES_PT = 90

_FILLS: dict[str, dict[str, Any]] = {
    "upload": {"facecolor": "#f2f2f2", "hatch": "/////"},
    "compute": {"facecolor": MUTED},
    "download": {"facecolor": "#f2f2f2", "hatch": "....."},
    "allocate, free": {"facecolor": "white"},
}


def phases_chart(standings: Standings) -> Chart | None:
    entries = standings.timed
    if not entries:
        return None
    split = any(entry.row.phases for entry in entries)
    top_pt, bottom_pt = (22 if split else 4), 32
    left_pt = 8 + max(
        max(text_width_pt(entry.name), text_width_pt(_place(entry), SMALL_PT - 1))
        for entry in entries
    )
    left_pt = min(left_pt, WIDTH_PT / 2.5)
    right_pt = WIDTH_PT - 14 - (_SHARES_PT + 8 if split else 0)

    def draw(figure: Figure) -> None:
        totals = panel(figure, left_pt, right_pt, top_pt, bottom_pt)
        _draw_totals(totals, standings, right_pt - left_pt)
        if split:
            shares = panel(figure, right_pt + 8, WIDTH_PT - 14, top_pt, bottom_pt)
            _draw_shares(shares, entries)
            keys = [Patch(label=k, edgecolor=MUTED, linewidth=0.5, **f) for k, f in _FILLS.items()]
            figure.legend(handles=keys, loc="upper right", ncols=4, borderaxespad=0.1)

    note = "Medians with their 95% intervals, which may be narrower than the marker."
    if split:
        note += (
            " Phases are timed in passes of their own, so shares are of their sum, not of the"
            " total. Compute has the backend's colour."
        )
    if any(entry.row.extrapolated for entry in entries):
        note += f" {EXTRAPOLATED_LEGEND}."
    height_pt = top_pt + _ROW_PT * len(entries) + bottom_pt
    return Chart("times", phases_title(standings), note, height_pt, draw)


def _place(entry: Entry) -> str:
    """The margin has no room for a transfer path beside "another algorithm"."""
    return "another algorithm" if entry.other_algorithm else entry.standing


def _draw_totals(axes: Any, standings: Standings, width_pt: float) -> None:
    entries = standings.timed
    bounds_s = [s for entry in entries for s in (entry.total.low_s, entry.total.high_s)]
    time_axis(axes, bounds_s, width_pt, _TIME_LABEL_PT)
    axes.set(ylim=(len(entries) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("Total time (log scale)")
    axes.grid(axis="x")
    if standings.ranked and entries != standings.ranked:
        axes.axhline(len(standings.ranked) - 0.5, color=MUTED, linewidth=0.6, linestyle=":")
    for y, entry in enumerate(entries):
        total = entry.total
        axes.plot([total.low_s, total.high_s], [y, y], color=INK, linewidth=1)
        axes.plot(total.median_s, y, **mark(entry, standings))
        axes.annotate(
            marked(seconds(total.median_s), entry.row.extrapolated),
            (total.high_s, y),
            (7, 0),
            textcoords="offset points",
            va="center",
            size=SMALL_PT,
        )
        margin = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        axes.annotate(entry.name, (0, y), (-5, 1), ha="right", **margin)
        axes.annotate(
            _place(entry), (0, y), (-5, -8), ha="right", size=SMALL_PT - 1, color=MUTED, **margin
        )


def _draw_shares(axes: Any, entries: list[Entry]) -> None:
    axes.set(xlim=(0, 1), ylim=(len(entries) - 0.5, -0.5), yticks=[], xticks=[0, 0.5, 1])
    axes.set_xlabel("Share of the phases")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["left"].set_visible(False)
    for y, entry in enumerate(entries):
        shares = entry.phase_shares
        if not shares:
            axes.text(0.5, y, "not split", ha="center", va="center", size=SMALL_PT, color=MUTED)
        start = 0.0
        for phase, share in shares.items():
            fill = _FILLS[phase] | ({"facecolor": entry.colour} if phase == "compute" else {})
            axes.broken_barh([(start, share)], (y - 0.3, 0.6), edgecolor=MUTED, lw=0.5, **fill)
            start += share
