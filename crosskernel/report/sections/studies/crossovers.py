"""From what size each GPU row wins, and what repays the costs that it pays once."""

from collections.abc import Sequence

from ....record.schema import Setting
from ....system.memory import format_bytes
from ...analysis.studies import payback
from ...analysis.studies.crossover import Crossover
from ...analysis.studies.series import Curve, Curves, Sample, ratio_with_interval
from ...document import Cell, Column, Line, Table
from ...wording import EXTRAPOLATED, EXTRAPOLATED_LEGEND, listed, marked, seconds

_MOST_NAMES = 2


def first_to_win(found: Sequence[Crossover], curves: Curves, who: str = "") -> str:
    """A sentence without its full stop, so that it can title a chart. `who` replaces the names."""
    baseline = curves.baseline_name
    winners = [crossover for crossover in found if crossover.first_win]
    if not winners:
        if any(crossover.wins for crossover in found):
            return f"No GPU row keeps a lead over {baseline} up to the largest size"
        return f"No GPU row clearly beats {baseline} in this range"
    least = min(crossover.first_win or 0 for crossover in winners)
    first = [crossover for crossover in winners if crossover.first_win == least]
    names = [who] if who else [crossover.curve.entry.name for crossover in first]
    if len(names) > _MOST_NAMES:
        names = [names[0], f"{len(names) - 1} others"]
    inputs = format_bytes(first[0].first_win_bytes)
    size = f"{inputs} of input ({curves.sweep.over} = {curves.brief(int(least))})"
    return (
        f"{listed(names)} {'beat' if names[1:] else 'beats'} {baseline} from {size}"
        + ", the smallest size tried" * all(c.last_short is None for c in first)
        + ", by extrapolated times" * any(crossover.extrapolated for crossover in first)
    )


def with_plain_copies(found: Sequence[Crossover]) -> str:
    """A sentence, if the first win needs pinned buffers."""
    winners = [crossover for crossover in found if crossover.first_win]
    plain = [one for crossover in winners if (one := crossover.with_plain_copies())]
    least = min((one.first_win_bytes for one in plain if one.first_win), default=None)
    if not plain or least == min(one.first_win_bytes for one in winners):
        return ""
    then = f"it takes {format_bytes(least)}" if least else "none keeps a lead"
    return f"That needs pinned buffers: with plain copies, {then}."


def crossover_table(found: Sequence[Crossover], curves: Curves) -> Table:
    columns = [
        Column("Row", left=True),
        Column("Last loss"),
        Column("Medians cross"),
        Column("Wins from"),
        Column("Input"),
        Column("Last speed-up"),
    ]
    note = "A tie is neither a loss nor a win. Where the medians cross is only an interpolation."
    lines = [_crossing(one, curves) for one in found]
    if any(cell.text.startswith(EXTRAPOLATED) for line in lines for cell in line.cells):
        note += f" {EXTRAPOLATED_LEGEND}."
    title = f"Against {curves.baseline_name}, by {curves.sweep.over}"
    return Table("crossovers", title, columns, lines, note)


def _crossing(crossover: Crossover, curves: Curves) -> Line:
    def size(number: float | None, absent: str = "–") -> Cell:
        if number is None:
            return Cell(absent)
        return Cell(marked(curves.brief(round(number)), crossover.extrapolated), value=number)

    own, base = crossover.pairs[-1]
    estimate = crossover.estimate and float(f"{crossover.estimate:.2g}")
    rough = own.standings.speedup_extrapolated(own.entry)
    earlier = [curves.brief(round(n)) for n in crossover.wins if n < (crossover.last_short or 0)]
    cells = [
        Cell(crossover.curve.entry.name, colour=crossover.curve.entry.colour),
        size(crossover.last_loss),
        size(estimate),
        size(crossover.first_win, "none"),
        Cell(format_bytes(crossover.first_win_bytes) if crossover.first_win else "–"),
        Cell(marked(ratio_with_interval(base.entry.total, own.entry.total), rough)),
    ]
    return Line(
        cells, [f"It wins at {listed(earlier)}, but that does not last."] if earlier else []
    )


def payback_tables(curves: Curves, value: Setting) -> list[Table]:
    base = curves.baseline.at(value) if curves.baseline else None
    if base is None:
        return []
    lines = [_payback(c, own, base) for c in curves.rivals if (own := c.at(value))]
    columns = [
        Column("Row", left=True),
        Column("Transfers", unit="s"),
        Column("Steps to repay them"),
        Column("Compiling", unit="s"),
        Column("Calls to repay it"),
    ]
    note = (
        f"Against {base.entry.label}. A step is one {base.standings.case.step_name} on data that "
        "stays on the device, and a call includes its transfers, which are timed apart here. "
        "Where a step or a call is not clearly faster, no number of them repays anything."
    )
    title = f"What repays the costs that are paid once, at {curves.place(value)}"
    return [Table("payback", title, columns, lines, note)] if lines else []


def _payback(curve: Curve, own: Sample, base: Sample) -> Line:
    rough = own.standings.speedup_extrapolated(own.entry)

    def cost(time_s: float | None) -> Cell:
        return Cell("–") if time_s is None else Cell(seconds(time_s), value=time_s)

    def count(found: payback.Count | None, cost_s: float | None) -> Cell:
        if found is None:
            return Cell("–" if cost_s is None else "never")
        interval = f" ({found.least:,} to {found.most:,})" * (found.least != found.most)
        return Cell(marked(f"{found.likely:,}{interval}", rough), value=found.likely)

    transfers_s, compile_s = payback.transfers_s(own), payback.compile_s(curve)
    return Line(
        [
            Cell(curve.entry.name, colour=curve.entry.colour),
            cost(transfers_s),
            count(payback.steps_to_repay_transfers(own, base), transfers_s),
            cost(compile_s),
            count(payback.calls_to_repay_compiling(curve, own, base), compile_s),
        ]
    )
