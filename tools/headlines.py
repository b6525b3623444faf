"""Each workload's headline: its total against the CPU, and its kernels against a library."""

from collections.abc import Iterable, Iterator

from crosskernel.record.statistics import beats, tied
from crosskernel.report.analysis.standings import (
    Clock,
    Entry,
    Standings,
    by_speed,
    champion,
    kernels_of,
    leaders,
    total_of,
)
from crosskernel.report.wording import figure, listed, times

from .recorded import (
    GPU_BACKENDS,
    NONE_YET,
    best_library,
    case_label,
    case_named,
    runs,
    settings,
    table,
    tuned_of,
)

_HEADINGS = (
    "Case",
    "Fastest on the GPU",
    "Total, ms",
    "Against the CPU's best",
    "The same, with plain copies",
    "Kernels alone, against the best library",
)


def headlines() -> str:
    return _table(settings()["headline_cases"])


def every_case() -> str:
    order = dict.fromkeys(name.split()[0] for name in settings()["headline_cases"])
    return _table(f"{name} {case.name}" for name in order for case in runs()[name].cases)


def _table(names: Iterable[str]) -> str:
    lines = [
        [case_label(name), *_cells(standings)]
        for name in names
        if (standings := case_named(name)) and not _why_not(standings)
    ]
    return table(_HEADINGS, lines, words=2) if lines else NONE_YET


def unquotable() -> Iterator[str]:
    for name in settings()["headline_cases"]:
        standings = case_named(name)
        if why := _why_not(standings) if standings else "it is not recorded":
            yield f"{name}: no headline, since {why}"


def _ours(standings: Standings) -> list[Entry]:
    return [entry for backend in GPU_BACKENDS if (entry := tuned_of(standings, backend))]


def _why_not(standings: Standings) -> str:
    ours, baseline = _ours(standings), standings.baseline
    if baseline is None or standings.lacks_compiled_baseline:
        return "no compiled CPU row ran"
    if not ours:
        return "no GPU row ran"
    if any(entry.row.extrapolated for entry in (baseline, *leaders(ours))):
        return "a time is extrapolated"
    return ""


def _cells(standings: Standings) -> list[str]:
    ours, baseline = _ours(standings), standings.baseline
    assert baseline is not None
    best = champion(ours)
    against_cpu = f"{_ratio(best, baseline, total_of)} {baseline.title}"
    if other := standings.cpu_shortcut:
        # Another algorithm is then allowed on the GPU too.
        free = by_speed([best, *(e for e in standings.others if e.row.device == "gpu")])[0]
        who = "" if free is best else f"`{free.row.variant}` at "
        against_cpu += f"; by any algorithm, {who}{_ratio(free, other, total_of)} {other.name}"
    native = best.row.total_native
    plainly = times(baseline.total.median_s / native.median_s) if native else "–"
    # Both ratios are of one row, so that they describe one program.
    library, against_library = best_library(standings, kernels_of), "–"
    if library and best.row.kernel_s:
        against_library = _in_kernels(best, library)
        whole = [p for p in standings.peers if p.row.kernel_s and not p.row.extrapolated]
        inexact = [peer for peer in whole if peer.row.failed_check]
        for loose in by_speed(inexact, kernels_of)[:1]:
            if beats(kernels_of(loose), kernels_of(library)):
                against_library += f"; {_in_kernels(best, loose)}, which fails the check"
    level = [entry.title for entry in leaders(ours) if entry is not best]
    tie = f", tied with {listed(level)}" if level else ""
    total_ms = figure(1e3 * best.total.median_s)
    return [best.title + tie, total_ms, against_cpu, plainly, against_library]


def _in_kernels(ours: Entry, library: Entry) -> str:
    return f"{_ratio(ours, library, kernels_of)} {library.name}"


def _ratio(ours: Entry, theirs: Entry, clock: Clock) -> str:
    own, other = clock(ours), clock(theirs)
    return "ties with" if tied(own, other) else times(other.median_s / own.median_s)
