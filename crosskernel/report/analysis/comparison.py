"""Two runs side by side: two commits on one machine, or two machines."""

import itertools
import math
import statistics
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from ...record.schema import FAILURES, PEER, CaseInfo, Row, Run, Timing
from ..wording import figure, listed, rate
from .collection import hardware

SIGNIFICANCE = 0.01  # Five rounds against five can just reach it.
# Rounds in one process share its memory layout and clocks, so a rank test alone finds differences
# between two runs of the same code.
LEAST_RATIO = 1.1
LEAST_WITNESSES, SPREADS = 5, 3
_OTHER_SPEED = 1.25

Verdict = Literal[
    "faster", "slower", "same", "unclear", "broken", "mended", "lost", "incomparable", "untimed"
]
_Key = tuple[str, str, str, str]


@dataclass(frozen=True, eq=False)
class Change:
    before: Row
    after: Row | None  # None where the later run lacks the row.
    verdict: Verdict
    ratio: float | None = None  # After's median total over before's.
    p_value: float | None = None

    @property
    def row(self) -> Row:
        return self.after or self.before

    @property
    def name(self) -> str:
        return " ".join(key_of(self.row))


@dataclass(frozen=True)
class Portability:
    """Pennycook's: the harmonic mean of a row's efficiencies, or 0 if a machine cannot time it."""

    row: Row
    efficiencies: tuple[float, float]  # On each machine, the best total there over its own.
    rough: bool  # Its total was extrapolated on either.

    @property
    def value(self) -> float:
        return float(statistics.harmonic_mean(self.efficiencies))


@dataclass(frozen=True)
class Comparison:
    before: Run
    after: Run
    least_ratio: float
    noise_ratio: float  # What chance alone can do between these two runs, or 1 if unknown.
    changes: list[Change]
    warnings: list[str]
    portability: list[Portability]  # Empty on one machine.

    def regressions(self, limit: float) -> list[Change]:
        """Rows that are slower, or can no longer show that they are not. Peers are not ours."""
        return [
            change
            for change in self.changes
            if change.row.backend != PEER
            and change.verdict in ("broken", "slower", "lost", "incomparable")
            and (change.ratio or limit) >= limit
        ]

    def as_json(self) -> dict[str, Any]:
        def named(row: Row) -> dict[str, str]:
            return dict(zip(("workload", "case", "backend", "variant"), key_of(row), strict=True))

        return {
            "least_ratio": self.least_ratio,
            "noise_ratio": self.noise_ratio,
            "warnings": self.warnings,
            "rows": [
                named(change.row)
                | {
                    "verdict": change.verdict,
                    "before_s": change.before.total and change.before.total.median_s,
                    "after_s": change.after and change.after.total and change.after.total.median_s,
                    "ratio": change.ratio,
                    "p_value": change.p_value,
                }
                for change in self.changes
            ],
            "portability": [
                named(one.row) | {"efficiencies": one.efficiencies, "portability": one.value}
                for one in self.portability
            ],
        }


def compare(before: Run, after: Run, least_ratio: float = LEAST_RATIO) -> Comparison:
    before, after = _one_row_per_source(before, after), _one_row_per_source(after, before)
    earlier, later = {key_of(row): row for row in before.rows}, {*map(key_of, after.rows)}
    pairs = [(earlier[key_of(row)], row) for row in after.rows if key_of(row) in earlier]
    shared = [a for a, _ in pairs], [b for _, b in pairs]
    portability = [
        Portability(
            b,
            (_efficiency(a, shared[0]), _efficiency(b, shared[1])),
            a.extrapolated or b.extrapolated,
        )
        for a, b in pairs
        if hardware(before.machine) != hardware(after.machine) and b.backend != PEER
    ]
    changes = [
        Change(a, b, "incomparable")
        if a.total and b.total and _is_other_work(_case_of(a, before), _case_of(b, after))
        else _change(a, b, least_ratio)
        for a, b in pairs
    ]
    changes += [Change(a, None, "lost") for k, a in earlier.items() if a.total and k not in later]
    witnesses = [c for c in changes if c.ratio and _is_unchanged(c, before, after)]
    noise_ratio = _noise_ratio([change.ratio for change in witnesses if change.ratio])
    changes = [_doubted(c, noise_ratio) if c in witnesses else c for c in changes]
    warnings = _differences(before, after, pairs)
    if noise_ratio > least_ratio:
        warnings.append(
            f"The machine was noisy: rows that did not change scatter so much that chance can give "
            f"a ratio of {figure(noise_ratio)}. Within that, they are unclear, and others doubtful."
        )
    return Comparison(before, after, least_ratio, noise_ratio, changes, warnings, portability)


def _one_row_per_source(run: Run, other: Run) -> Run:
    """Format 1 timed a simple file again as `tuned` where there was no tuned file.

    Unless the other run has such a row too, it counts as the simple row, or gives way to it.
    """
    theirs, rows = {*map(key_of, other.rows)}, {key_of(row): row for row in run.rows}
    for key, row in list(rows.items()):
        if row.variant == "tuned" and (row.source or "").endswith("_simple") and key not in theirs:
            simple = msgspec.structs.replace(rows.pop(key), variant="simple", level="simple")
            rows.setdefault(key_of(simple), simple)
    return msgspec.structs.replace(run, rows=list(rows.values()))


def _case_of(row: Row, run: Run) -> CaseInfo:
    return next(case for case in run.cases if (case.workload, case.name) == key_of(row)[:2])


def _is_other_work(a: CaseInfo, b: CaseInfo) -> bool:
    """A parameter that only one version of the workload has says nothing either way."""
    same_arrays = (a.input_sha256, a.download_bytes) == (b.input_sha256, b.download_bytes)
    return not same_arrays or bool(_changed(a.params, b.params))


def _is_unchanged(change: Change, before: Run, after: Run) -> bool:
    """As far as the records can tell: shared code and libraries have no hash in them."""

    def facts(row: Row, run: Run) -> tuple[object, ...]:
        source = run.implementations.get(row.source or "")
        return source and source.sha256, hardware(run.machine), row.threads, *_how(row)

    return facts(change.before, before) == facts(change.row, after)


def _noise_ratio(ratios: list[float]) -> float:
    """From Rousseeuw and Croux's Qn, a spread that a real shift of many rows barely moves."""
    if len(ratios) < LEAST_WITNESSES:
        return 1.0
    gaps = [abs(math.log(a / b)) for a, b in itertools.combinations(ratios, 2)]
    return math.exp(SPREADS * 2.22 * statistics.quantiles(gaps, n=4, method="inclusive")[0])


def _doubted(change: Change, noise_ratio: float) -> Change:
    within = change.ratio and 1 / noise_ratio < change.ratio < noise_ratio
    return replace(change, verdict="unclear") if within and change.verdict != "same" else change


def key_of(row: Row) -> _Key:
    return row.workload, row.case, row.backend, row.variant


def _change(before: Row, after: Row, least_ratio: float) -> Change:
    from scipy.stats import mannwhitneyu

    if before.total is None or after.total is None:
        return Change(before, after, _without_times(before, after))
    a, b = _samples_s(before.total, before), _samples_s(after.total, after)
    ratio, p_value = after.total.median_s / before.total.median_s, float(mannwhitneyu(a, b).pvalue)
    # Other work on the machine can shift a median, but seldom spoils every round.
    ratios = (ratio, min(b) / min(a))
    verdict: Verdict = "same" if 1 / least_ratio < ratio < least_ratio else "unclear"
    if p_value < SIGNIFICANCE and min(ratios) >= least_ratio:
        verdict = "slower"
    elif p_value < SIGNIFICANCE and max(ratios) <= 1 / least_ratio:
        verdict = "faster"
    return Change(before, after, verdict, ratio, p_value)


def _without_times(before: Row, after: Row) -> Verdict:
    failed, fails = before.outcome in FAILURES, after.outcome in FAILURES
    if fails and not failed:
        return "broken"
    if failed and not fails and after.outcome != "unavailable":
        return "mended"
    return "lost" if before.total else "untimed"


def _samples_s(total: Timing, row: Row) -> list[float]:
    return [sample_s / row.fraction for sample_s in total.samples_s]


def _efficiency(row: Row, rows: list[Row]) -> float:
    if row.total is None:
        return 0.0
    rivals = (r for r in rows if key_of(r)[:2] == key_of(row)[:2] and r.backend != PEER)
    return min(r.total.median_s for r in rivals if r.total) / row.total.median_s


def _differences(before: Run, after: Run, pairs: list[tuple[Row, Row]]) -> list[str]:
    """Whatever else than chance could explain a change."""
    cases = {(case.workload, case.name): case for case in before.cases}
    shared = [(cases[key], b) for b in after.cases if (key := (b.workload, b.name)) in cases]
    timed = [(a, b) for a, b in pairs if a.total and b.total]
    policies = msgspec.to_builtins(before.policy), msgspec.to_builtins(after.policy)
    versions = (run.machine.versions | run.backend_versions for run in (before, after))
    lists = {
        "The inputs differ, so times are of different work": [
            f"{b.workload} {b.name}" + (f" ({a.shape} → {b.shape})" if a.shape != b.shape else "")
            for a, b in shared
            if _is_other_work(a, b)
        ],
        "The sources differ": [
            key
            for key, now in after.implementations.items()
            if before.implementations.get(key, now).sha256 != now.sha256
        ],
        "The policies differ": _changed(*policies),
        "Versions differ": _changed(*versions),
        "Transfers ran at another speed, which is in every GPU total": _staging(before, after),
        "Device, transfers, ranks or launch parameters differ": [
            " ".join(key_of(b)) for a, b in timed if _how(a) != _how(b)
        ],
        "Times are extrapolated": [
            " ".join(key_of(b)) for a, b in timed if a.extrapolated or b.extrapolated
        ],
        "Only one run has": [
            " ".join(key)
            for key in sorted({*map(key_of, before.rows)} ^ {*map(key_of, after.rows)})
        ],
        "Interrupted": [
            n for n, run in (("the first", before), ("the second", after)) if not run.complete
        ],
    }
    return [f"{what}: {_some(names)}." for what, names in lists.items() if names]


def _staging(before: Run, after: Run) -> list[str]:
    """Hosts that a record names alike can differ twofold in this."""
    ceilings = (run.machine.gpu and run.machine.gpu.ceilings for run in (before, after))
    a, b = (one.staged_bytes_per_s if one else None for one in ceilings)
    if not (a and b) or max(a, b) < _OTHER_SPEED * min(a, b):
        return []
    return [f"{rate(a, 'B')} → {rate(b, 'B')}"]


def _how(row: Row) -> tuple[object, ...]:
    ranks = row.distribution and row.distribution.ranks
    return row.device, row.memory, row.tuning, bool(row.streaming), ranks


def _changed(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    return [f"{k} {before[k]} → {now}" for k, now in after.items() if before.get(k, now) != now]


def _some(names: list[str], most: int = 6) -> str:
    return listed(names if len(names) <= most else [*names[:most], f"{len(names) - most} more"])
