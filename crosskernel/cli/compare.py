"""`crosskernel compare`: two commits, or two machines."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from ..record.schema import Row, Run
from ..record.store import load_run
from ..report.analysis import comparison
from ..report.analysis.collection import hardware
from ..report.analysis.comparison import Change, Comparison
from ..report.wording import figure, marked, percent, printable, rate, seconds, times
from ..system.errors import InputError
from .benchmarking import say
from .printing import plain_console, table

_FAIL = (
    "Exit with status 1 if a row is slower by this ratio, such as 1.1, is broken, is no longer "
    "timed, or had another input."
)


def compare(
    before: Annotated[Path, typer.Argument(metavar="RUN", help="A run.json, or its folder.")],
    after: Annotated[Path, typer.Argument(metavar="RUN", help="The later run.")],
    fail_slower: Annotated[float | None, typer.Option(metavar="RATIO", help=_FAIL)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say which rows of the second run are faster, slower or the same."""
    if fail_slower is not None and not (math.isfinite(fail_slower) and fail_slower > 1):
        raise InputError(f"--fail-slower={fail_slower:g}: expected a ratio above 1, such as 1.1")
    least_ratio = min(comparison.LEAST_RATIO, fail_slower or math.inf)
    found = comparison.compare(load_run(before), load_run(after), least_ratio)
    regressions = found.regressions(fail_slower) if fail_slower else []
    if not (regressions or any(change.after for change in found.changes)):
        raise InputError(f"{before} and {after} have no row of the same workload, case and variant")
    if as_json:
        print(json.dumps(found.as_json()))
    else:
        _print(found, plain_console())
    for change in found.changes:
        if change.verdict == "unclear" and (change.ratio or 0) >= (fail_slower or math.inf):
            say(
                printable(
                    f"Unclear: {change.name}: {_how(change)}, but chance could do that; run again"
                )
            )
    for change in regressions:
        say(printable(f"Failed: {change.name}: {_how(change)}"))
    raise typer.Exit(1 if regressions else 0)


def _how(change: Change) -> str:
    if change.ratio:
        return f"takes {times(change.ratio)} as long"
    if change.verdict == "incomparable":
        return "its input or parameters differ, so its times cannot be compared"
    if change.after is None:
        return "it was timed, and the second run lacks it"
    return ": ".join(filter(None, [f"now {change.after.outcome}", change.after.reason]))


def _print(found: Comparison, console: Console) -> None:
    for letter, run in (("A", found.before), ("B", found.after)):
        console.print(printable(f"{letter}: {run.started}, {hardware(run.machine)}"))
    for warning in found.warnings:
        console.print(printable(f"Warning: {warning}"))
    lines = [
        (c.name, _total(c.before), _total(c.after), figure(c.ratio) if c.ratio else "", c.verdict)
        for c in found.changes
        if c.after  # A warning names the others, which may be most of a fuller run.
    ]
    console.print(table(("Total with transfers", "A", "B", "B / A", "B is"), lines))
    counts = Counter(change.verdict for change in found.changes)
    console.print(
        f"{', '.join(f'{count} {verdict}' for verdict, count in counts.items())}. A change needs "
        f"p < {comparison.SIGNIFICANCE} in a rank test, and a ratio of {found.least_ratio:g} both "
        "between the medians and between the fastest rounds."
    )
    if found.portability:
        _print_machines(found, console)


def _print_machines(found: Comparison, console: Console) -> None:
    ceilings = zip(_copy_rates(found.before), _copy_rates(found.after), strict=True)
    lines = [(f"{d} copy ceiling", *pair) for d, pair in zip(("CPU", "GPU"), ceilings, strict=True)]
    for change in found.changes:
        if change.after and (change.before.bytes_per_s or change.after.bytes_per_s):
            lines.append((change.name, _bandwidth(change.before), _bandwidth(change.after)))
    console.print(table(("Bandwidth (share of copy)", "A", "B"), lines))
    portability = [
        (
            " ".join(comparison.key_of(one.row)),
            *(marked(percent(share), one.rough) for share in (*one.efficiencies, one.value)),
        )
        for one in found.portability
    ]
    console.print(table(("Efficiency", "A", "B", "Portability"), portability))
    console.print(
        "Efficiency is the best total on that machine over the row's own. Performance portability "
        "is their harmonic mean, and 0 where a machine did not time the row."
    )


def _total(row: Row) -> str:
    return marked(seconds(row.total.median_s), row.extrapolated) if row.total else row.outcome


def _bandwidth(row: Row) -> str:
    share = f" ({percent(row.copy_share)})" if row.copy_share else ""
    return marked(rate(row.bytes_per_s, "B"), row.extrapolated) + share if row.bytes_per_s else "–"


def _copy_rates(run: Run) -> list[str]:
    ceilings = (p and p.ceilings for p in (run.machine.cpu, run.machine.gpu))
    return [rate(one.copy_bytes_per_s, "B") if one else "–" for one in ceilings]
