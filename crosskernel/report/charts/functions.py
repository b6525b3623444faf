"""The times of a user's functions against one axis of `over`."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from ..analysis.standings import PEER_COLOUR, Standings, leaders
from ..document import Chart
from ..wording import listed
from .canvas import SMALL_PT, WIDTH_PT, clipped, log_ticks, panel

_PLOT_PT, _AXIS_PT, _LEGEND_ROW_PT, _LEGEND_COLUMNS, _MOST_TICKS = 150, 36, 14, 3, 6
# By function, since several may share a backend. These are Okabe and Ito's.
_COLOURS, _MARKERS = ("#0072B2", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#56B4E9"), "os^Dvph"


def axis_chart(axis: str, held: str, cases: Sequence[Standings]) -> Chart:
    """`cases` differ only on that axis; `held` says where they are on the others."""
    names = list(dict.fromkeys(row.variant for row in cases[0].run.rows))
    values = [standings.case.params[axis] for standings in cases]
    numeric = all(type(v) in (int, float) and float(str(v)) > 0 for v in values)
    places = [float(str(v)) if numeric else float(i) for i, v in enumerate(values)]
    legend_pt = _LEGEND_ROW_PT * math.ceil(len(names) / _LEGEND_COLUMNS) + 6
    transfers = any(entry.row.memory for standings in cases for entry in standings.timed)

    def draw(figure: Figure) -> None:
        axes = panel(figure, 62, WIDTH_PT - 14, 6, _AXIS_PT + legend_pt)
        for number, name in enumerate(names):
            found = [(x, e) for x, s in zip(places, cases, strict=True) for e in s.timed]
            own = sorted(((x, e) for x, e in found if e.name == name), key=lambda pair: pair[0])
            if not own:
                continue
            is_baseline = own[0][1].row.is_baseline
            colour = PEER_COLOUR if is_baseline else _COLOURS[number % len(_COLOURS)]
            xs, totals = [x for x, _ in own], [entry.total for _, entry in own]
            axes.plot(
                xs,
                [total.median_s for total in totals],
                label=clipped(name),
                color=colour,
                marker="X" if is_baseline else _MARKERS[number % len(_MARKERS)],
                linestyle=("dashed" if is_baseline else "solid") if numeric else "none",
            )
            axes.vlines(xs, [t.low_s for t in totals], [t.high_s for t in totals], colour)
        axes.set(xscale="log" if numeric else "linear", yscale="log")
        axes.set_xlabel(f"{axis} (log scale)" if numeric else axis)
        axes.set_ylabel(f"{'Total' if transfers else 'Compute'} time (log scale)")
        step = math.ceil(len(places) / _MOST_TICKS)
        axes.set_xticks(places[::step], [clipped(str(value)) for value in values[::step]])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.margins(x=0.1)
        axes.grid()
        low, high = axes.get_ylim()
        spare = max(1, 3 * low / high) ** 0.5  # Or a few percent would look like a gulf.
        low, high = axes.set_ylim(low / spare, high * spare)
        log_ticks(axes.yaxis, low, high, 2 * SMALL_PT / _PLOT_PT, time=True)
        figure.legend(loc="lower center", ncols=_LEGEND_COLUMNS)

    note = "Medians, and their 95% intervals. Only rows that were timed appear."
    height_pt = 6 + _PLOT_PT + _AXIS_PT + legend_pt
    return Chart(f"time-{axis}", _title(axis, held, cases), note, height_pt, draw)


def _title(axis: str, held: str, cases: Sequence[Standings]) -> str:
    firsts = [sorted(entry.name for entry in leaders(standings.ranked)) for standings in cases]
    if any(first != firsts[0] for first in firsts):
        finding = f"which is fastest changes with {axis}"
        if always := [name for name in firsts[0] if all(name in first for first in firsts)]:
            finding = f"nothing is faster than {listed(always)} at any {axis}"
    else:
        verb = "tie for fastest" if firsts[0][1:] else "is fastest"
        finding = f"{listed(firsts[0])} {verb} at every {axis}"
    return f"At {held}, {finding}" if held else f"Time against {axis}: {finding}"
