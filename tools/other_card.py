"""The runs on a second model of GPU: against the record, and one job against its repeat."""

from itertools import permutations

from crosskernel.record.statistics import beats
from crosskernel.report.analysis.standings import (
    Clock,
    Entry,
    all_standings,
    compute_of,
    kernels_of,
    total_of,
)
from crosskernel.report.wording import times

from .record import MAIN_JOBS, OTHER_CARD
from .recorded import GPU_BACKENDS, NONE_YET, case_label, case_named, every_run, table, tuned_of

_BACKENDS = GPU_BACKENDS | {"openmp": "OpenMP"}


def cards_table() -> str:
    folders = [name for name in OTHER_CARD if name in every_run() and name not in MAIN_JOBS[1:]]
    lines = []
    for there in (case for name in folders for case in all_standings(every_run()[name])):
        name = f"{there.case.workload} {there.case.name}"
        here = case_named(name)
        cells = (_ratios(tuned_of(there, one), tuned_of(here, one)) for one in _BACKENDS)
        lines.append([case_label(name), *cells])
    return table(["Case", *_BACKENDS.values()], lines) if lines else NONE_YET


def _ratios(there: Entry | None, here: Entry | None) -> str:
    if not (there and here) or there.row.extrapolated or here.row.extrapolated:
        return "–"
    total = times(total_of(there).median_s / total_of(here).median_s)
    if not (there.row.kernel_s and here.row.kernel_s):
        return total
    return f"{total} ({times(kernels_of(there).median_s / kernels_of(here).median_s)})"


def repeat() -> str:
    if not all(name in every_run() for name in MAIN_JOBS):
        return NONE_YET
    first, second = (every_run()[name] for name in MAIN_JOBS)
    on_gpu, orders = [], []
    for before, after in zip(all_standings(first), all_standings(second), strict=True):
        again = {entry.name: entry for entry in after.timed}
        pairs = [(entry, again[entry.name]) for entry in before.timed]
        on_gpu += [pair for pair in pairs if pair[0].row.device == "gpu"]
        orders += [
            rival_again.total.median_s < one_again.total.median_s
            for (one, one_again), (rival, rival_again) in permutations(pairs, 2)
            if beats(one.total, rival.total)
        ]

    def apart(clock: Clock) -> str:
        ratios = (clock(a).median_s / clock(b).median_s for a, b in on_gpu)
        return f"{max(max(ratio, 1 / ratio) for ratio in ratios) - 1:.1%}"

    return (
        f"`{first.command}` ran there twice in a row, in {first.duration_s:.0f} s and "
        f"{second.duration_s:.0f} s. Its {len(on_gpu)} GPU rows, libraries included, differ by at "
        f"most {apart(compute_of)} in compute, {apart(kernels_of)} in kernels alone and "
        f"{apart(total_of)} in total. Of the {len(orders)} pairs of rows that "
        f"the first run clearly ranks, the second's medians reverse {sum(orders) or 'none'}."
    )
