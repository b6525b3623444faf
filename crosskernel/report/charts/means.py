"""Each workload's speed-ups, and their geometric mean."""

from matplotlib.figure import Figure

from ..analysis.gaps import names
from ..analysis.standings import Standings, leaders, paths_differ
from ..analysis.verdict import comparison, estimate
from ..document import Chart
from ..wording import EXTRAPOLATED, marked
from .canvas import (
    INK,
    MUTED,
    WIDTH_PT,
    backend_legend,
    clipped,
    log_ticks,
    mark,
    panel,
    text_width_pt,
)

_ROW_PT = 38
_TOP_PT = 22
_BOTTOM_PT = 32
_SPREAD = 0.75  # Of a row's height, over which the backends are spaced so that none hides another.


def means_chart(by_workload: dict[str, Standings], means: Standings) -> Chart | None:
    if mixed := paths_differ(*means.ranked):
        if not all(entry.compute for entry in means.entries):
            return None
        by_workload = {name: own.without_transfers() for name, own in by_workload.items()}
        means = means.without_transfers()
    reference = means.baseline
    assert reference is not None
    rows = [*by_workload.items(), ("Geometric mean", means)]
    labels = [
        marked(clipped(name), any(entry.row.extrapolated for entry in standings.entries))
        for name, standings in rows
    ]
    backends = list(dict.fromkeys(entry.row.backend for entry in means.entries))
    ratios = [s.speedup(entry) or 1 for _, s in rows for entry in s.entries]
    margin = max((max(ratios) / min(ratios)) ** 0.06, 1.3)
    low, high = min(ratios) / margin, max(ratios) * margin

    def draw(figure: Figure) -> None:
        left_pt = 8 + max(map(text_width_pt, labels))
        axes = panel(figure, left_pt, WIDTH_PT - 16, _TOP_PT, _BOTTOM_PT)
        axes.set(xscale="log", xlim=(low, high), ylim=(len(rows) - 0.5, -0.5))
        axes.set_xlabel(f"Speed-up over {reference.name} (log scale)")
        axes.set_yticks(range(len(rows)), labels, color=INK, size="medium")
        axes.tick_params(axis="y", length=0)
        log_ticks(axes.xaxis, low, high, 0.14, time=False)
        axes.grid(axis="x")
        axes.axvline(1, color=MUTED, linewidth=1)
        axes.axhspan(len(rows) - 1.5, len(rows) - 0.5, color="#f1f1f1", zorder=0)
        for y, (_, standings) in enumerate(rows):
            axes.axhline(y - 0.5, color=MUTED, linewidth=0.3)
            for number, backend in enumerate(backends):
                own = [entry for entry in standings.entries if entry.row.backend == backend]
                speedups = [standings.speedup(entry) for entry in own]
                height = y + _SPREAD * ((number + 0.5) / len(backends) - 0.5)
                axes.plot(speedups, [height] * len(own), color=own[0].colour, linewidth=0.8)
                for entry, speedup in zip(own, speedups, strict=True):
                    axes.plot(speedup, height, **(mark(entry, means) | {"markersize": 5}))
        backend_legend(figure, [(entry, means) for entry in means.entries])

    best = leaders(means.ranked)
    if reference in best:
        title = f"In the mean, no row is clearly faster than {reference.name}{estimate(*best)}"
    else:
        title = f"In the mean, {best[0].name} {comparison(best[0], reference)} {reference.name}"
        title += f", and ties with {names(best[1:])}" if best[1:] else ""
    note = "Totals with transfers."
    if mixed:
        note = "Transfers are left out, since the GPU rows took different paths."
        title += ", in compute alone"
    note += " Hollow markers are simple code, and full ones tuned."
    if any(entry.row.extrapolated for entry in means.entries):
        note += f" {EXTRAPOLATED} marks a line in which some time is extrapolated."
    return Chart("speed-ups", title, note, _TOP_PT + _ROW_PT * len(rows) + _BOTTOM_PT, draw)
