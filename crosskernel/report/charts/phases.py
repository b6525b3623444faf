"""Where the time goes: a call's phases on a GPU, or else the parts of a single run."""

from collections.abc import Callable

from matplotlib.figure import Figure

from ..analysis.brief import kernel_share
from ..analysis.standings import Entry, Standings, compute_of
from ..document import Chart
from ..wording import marked, percent, seconds
from .canvas import INK, MUTED, SMALL_PT, WIDTH_PT, clipped, panel, text_width_pt
from .labels import spread

_MOST_BARS = 7  # Simple and tuned code in three models, and one more.
_ROW_PT, _TOP_PT, _TIME_PT = 14, 22, 50
_LEAST_WRITTEN = 0.12  # A narrower part has no room for its share.
_GREYS = ("#c9c9c9", "#3d3d3d", "#f0f0f0", "#8c8c8c")


def _phases_s(entry: Entry) -> dict[str, float]:
    phases = entry.row.phases
    if phases is None or entry.compute is None:
        return {}
    return {
        "upload": phases.upload.median_s,
        "compute": compute_of(entry).median_s,
        "download": phases.download.median_s,
        "allocate": phases.allocate.median_s + phases.free.median_s,
    }


def _once_s(entry: Entry) -> dict[str, float]:
    once = entry.row.once
    if once is None or entry.row.extrapolated:
        return {}
    call_s = min(entry.total.median_s, once.first_call_s)
    return {
        "start-up": once.start_s,
        "the call": call_s,
        "compile": once.first_call_s - call_s,
        "read input": once.load_s,
    }


def phases_chart(standings: Standings) -> Chart | None:
    entries = [e for e in standings.ranked if e.row.level != "rung"] or standings.ranked
    if split := [entry for entry in entries if _phases_s(entry)][:_MOST_BARS]:
        parts_s = _phases_s(split[0])
        share = percent((parts_s["upload"] + parts_s["download"]) / sum(parts_s.values()))
        title = f"Transfers take {share} of {split[0].name}'s time"
        note = "Phases are timed apart, so they add up only roughly to the total, on the right."
        if split[0].host_bound:
            title = kernel_share(split[0])
            note = f"Compute includes host code, and the copies between steps. {note}"
        return _chart(title, note, split, _phases_s, lambda entry: entry.total.median_s)
    if single := [entry for entry in entries if _once_s(entry)][:_MOST_BARS]:
        parts_s = _once_s(single[0])
        share = percent(parts_s["the call"] / sum(parts_s.values()))
        title = f"Run once, {single[0].name} spends {share} of its time in the call itself"
        return _chart(title, "", single, _once_s, lambda entry: sum(_once_s(entry).values()))
    return None


def _chart(
    title: str,
    note: str,
    entries: list[Entry],
    parts_of: Callable[[Entry], dict[str, float]],
    whole_s: Callable[[Entry], float],
) -> Chart:
    """Times span orders of magnitude, so each bar shows shares, with its time beside it."""
    names = [clipped(entry.name) for entry in entries]
    left_pt = 8 + max(text_width_pt(name, SMALL_PT) for name in names)
    width_pt = WIDTH_PT - _TIME_PT - left_pt

    def draw(figure: Figure) -> None:
        axes = panel(figure, left_pt, WIDTH_PT - _TIME_PT, _TOP_PT, 2)
        axes.set(xlim=(0, 1), ylim=(len(entries) - 0.5, -0.5))
        axes.set_axis_off()
        text = {"va": "center", "size": SMALL_PT}
        middles: dict[str, float] = {}
        for y, (entry, name) in enumerate(zip(entries, names, strict=True)):
            parts_s, start = parts_of(entry), 0.0
            for (part, part_s), grey in zip(parts_s.items(), _GREYS, strict=True):
                share = part_s / sum(parts_s.values())
                axes.barh(y, share, 0.8, start, color=grey, edgecolor=MUTED, linewidth=0.4)
                if share >= _LEAST_WRITTEN:
                    ink = "white" if part in ("compute", "the call") else INK
                    axes.text(start + share / 2, y, percent(share), ha="center", c=ink, **text)
                if y == 0 and part_s:
                    middles[part] = start + share / 2
                start += share
            axes.text(-0.02, y, name, ha="right", **text)
            axes.text(1.02, y, marked(seconds(whole_s(entry)), entry.row.extrapolated), **text)
        widths = [(text_width_pt(part, SMALL_PT) + 8) / width_pt for part in middles]
        places = spread(list(middles.values()), widths, -0.1, 1 + _TIME_PT / width_pt)
        for (part, middle), x in zip(middles.items(), places, strict=True):
            axes.text(x, -1.45, part, ha="center", **text)
            axes.plot([middle, x], [-0.4, -1], color=MUTED, linewidth=0.5, clip_on=False)

    return Chart("times", title, note, _TOP_PT + _ROW_PT * len(entries) + 2, draw)
