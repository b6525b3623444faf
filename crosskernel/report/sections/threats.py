"""Threats to validity: what in these records limits what may be concluded from them."""

import re
from collections.abc import Callable, Iterator, Sequence

from ...record.schema import FAILURES
from ...record.statistics import relative_width, tied
from ..analysis.collection import Collection, grouped, hardware
from ..analysis.gaps import OUTCOMES
from ..analysis.standings import Entry, Standings, paths_differ
from ..document import Finding, Findings, Section
from ..wording import counted, listed, percent, sentence, times

_MOST_NAMED = 8
_MOST_ROWS = 4

Found = list[tuple[Standings, Entry]]


def threats_section(collection: Collection) -> Section:
    threats = _Threats(collection)
    parts = (threats.gaps, threats.estimates, threats.noise, threats.fairness, threats.reach)
    return Section("Threats to validity", [Findings([f for part in parts for f in part()])])


def _some(names: Sequence[str]) -> str:
    names = list(dict.fromkeys(names))
    rest = len(names) - _MOST_NAMED
    return listed([*names[:_MOST_NAMED], f"{rest} more"] if rest > 1 else names)


class _Threats:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.runs = collection.runs
        self.rows = [(s, entry) for s in collection.cases for entry in s.entries]
        self.timed = self.where(lambda entry: entry.timed)

    def where(self, test: Callable[[Entry], object]) -> Found:
        return [(standings, entry) for standings, entry in self.rows if test(entry)]

    def named(self, found: Found) -> str:
        cases = grouped(found, lambda pair: self.collection.name(pair[0]))
        if len(found) <= _MOST_ROWS:
            return "; ".join(f"{listed(e.name for _, e in own)} in {c}" for c, own in cases.items())
        return f"{len(found)} rows, in {self.collection.names(s for s, _ in found)}"

    def which(self, numbers: Sequence[int]) -> str:
        if len(self.runs) == 1:
            return "the run"
        return f"{'runs' if numbers[1:] else 'run'} {listed(map(str, numbers))}"

    def gaps(self) -> Iterator[Finding]:
        if cut := [number for number, run in enumerate(self.runs, 1) if not run.complete]:
            text = f"Rows may be missing from {self.which(cut)}, which did not finish."
            yield Finding("Interrupted", text, alert=True)
        if failed := self.where(lambda entry: entry.row.outcome in FAILURES and not entry.peer):
            text = " ".join(
                f"{self.named(own)}: {OUTCOMES[outcome]}."
                for outcome, own in grouped(failed, lambda pair: pair[1].row.outcome).items()
            )
            yield Finding("Failed rows", f"{text} These have no time and no rank.", alert=True)
        if skipped := self.where(lambda e: not (e.timed or e.peer or e.row.outcome in FAILURES)):
            who = _some([entry.name for _, entry in skipped])
            text = f"{counted(len(skipped), 'row')} had no time, and might have been faster: {who}."
            if not any(entry.row.device == "gpu" for _, entry in self.timed):
                text += " No GPU was timed, so these times say nothing of speed on one."
            yield Finding("Rows not timed", text, alert=True)

    def estimates(self) -> Iterator[Finding]:
        if parts := self.where(lambda entry: entry.timed and entry.row.extrapolated):
            least = min(entry.row.fraction for _, entry in parts)
            text = (
                f"Times are scaled up from as little as {100 * least:.3g}% of the work for "
                f"{self.named(parts)}. Their intervals do not cover the error of scaling."
            )
            if bases := [s for s, entry in parts if entry is s.baseline]:
                text += " That includes the baseline, and so every speed-up, in"
                text += f" {self.collection.names(bases)}."
            yield Finding("Extrapolation", text, alert=True)
        warned = [(warning, pair) for pair in self.timed for warning in pair[1].row.warnings]
        for own in grouped(warned, lambda item: re.sub(r"\d+", "", item[0])).values():
            alike = ", or the like" if len({warning for warning, _ in own}) > 1 else ""
            text = sentence(f"{self.named([pair for _, pair in own])}: {own[0][0]}{alike}")
            yield Finding("Warning", text, alert=True)

    def noise(self) -> Iterator[Finding]:
        if not self.timed:
            return
        rounds = sorted(len(entry.total.samples_s) for _, entry in self.timed)
        span = f"{rounds[0]} to {rounds[-1]}" if rounds[0] < rounds[-1] else str(rounds[0])
        widths = {pair: relative_width(pair[1].row.total or pair[1].total) for pair in self.timed}
        widest = max(widths, key=widths.__getitem__)
        yield Finding(
            "Sampling",
            f"Each interval comes from {span} rounds in one process, so it leaves out what changes"
            f" between runs. The widest is {percent(widths[widest])} of its"
            f" median ({self.named([widest])}).",
        )
        pairs = [
            (max(a.total.median_s / b.total.median_s, b.total.median_s / a.total.median_s), a, b)
            for cohort in self.collection.cohorts
            for first, second in cohort.repeats
            for a in first.ranked
            for b in second.ranked
            if _same_row(a, first, b, second)
        ]
        if pairs:
            differing = sum(not tied(a.total, b.total) for _, a, b in pairs)
            yield Finding(
                "Between runs",
                f"Of {counted(len(pairs), 'row')} measured whole in two runs of the same source, "
                f"{differing} differed by more than a tie. The largest ratio of two such medians "
                f"is {times(max(ratio for ratio, _, _ in pairs))}.",
            )
        if shared := [number for number, run in enumerate(self.runs, 1) if run.policy.in_process]:
            text = (
                f"In {self.which(shared)} all backends shared a process, and may have interfered."
            )
            yield Finding("No isolation", text, alert=True)

    def fairness(self) -> Iterator[Finding]:
        cases = self.collection.cases
        if mixed := [s for s in cases if paths_differ(*s.timed)]:
            paths = sorted({e.row.memory for s in mixed for e in s.timed if e.row.memory})
            yield Finding(
                "Transfer paths",
                f"GPU rows took different paths ({listed(paths)}) in {counted(len(mixed), 'case')},"
                " so a difference in totals need not be one in kernels. Compute times are free of"
                " that.",
            )
        if searched := self.where(lambda entry: entry.timed and entry.row.searched):
            yield Finding(
                "Searched parameters",
                f"Launch parameters came from crosskernel tune for {self.named(searched)}. Other"
                " rows ran with their defaults, or with what the command set.",
            )
        if wrong := self.where(lambda e: e.peer and e.row.failed_check):
            text = f"{self.named(wrong)}: the answer did not pass our check, so its time may be"
            yield Finding("Peers' answers", f"{text} that of less exact work.")
        versions = {
            (key, info.sha256) for run in self.runs for key, info in run.implementations.items()
        }
        edited = [key for key, own in grouped(sorted(versions), lambda v: v[0]).items() if own[1:]]
        if edited:
            text = f"The runs measured different versions of {_some(edited)}."
            yield Finding("Sources differ", text, alert=True)
        libraries = {pair for run in self.runs for pair in run.backend_versions.items()}
        if changed := [
            f"{name} ({listed(version for _, version in own)})"
            for name, own in grouped(sorted(libraries), lambda pair: pair[0]).items()
            if own[1:]
        ]:
            yield Finding(
                "Libraries differ", f"The runs used different versions of {listed(changed)}."
            )
        if names := dict.fromkeys(
            s.baseline.name for s in cases if s.baseline and not s.baseline.row.is_baseline
        ):
            text = f"Speed-ups are against each case's fastest CPU row: {' or '.join(names)}."
            if any(s.baseline and s.lacks_compiled_baseline for s in cases):
                text += " Where no compiled row ran, they can overstate a gain several times."
            yield Finding("The baseline", text)

    def reach(self) -> Iterator[Finding]:
        if sizes := sorted({run.policy.size for run in self.runs} - {"full"}):
            small = [n for n, run in enumerate(self.runs, 1) if run.policy.size != "full"]
            yield Finding(
                "Reduced size",
                f"The size was {listed(sizes)} in {self.which(small)}. Fixed costs weigh more in"
                " a built-in case at that size than at full size.",
            )
        if cached := [
            s
            for s in self.collection.cases
            if any(entry.row.device == "cpu" for entry in s.timed)
            and 0 < s.case.bytes_per_step <= s.run.machine.cpu.cache_bytes
        ]:
            yield Finding(
                "The CPU's cache",
                "The CPU's last-level cache is not flushed between rounds, which may favour CPU"
                f" rows where a step's data is no larger: {self.collection.names(cached)}.",
            )
        machines = [hardware(runs[0].machine) for runs in self.collection.machines]
        problems = len({(s.case.workload, s.case.name) for s in self.collection.cases})
        yield Finding(
            "Reach",
            f"The figures are from {counted(problems, 'case')} on "
            f"{counted(len(machines), 'machine')}, and from one implementation for each backend"
            " and variant. They are about that code, not the most that a programming model can do.",
        )
        yield Finding(
            "Effort",
            "Lines, tokens, complexity and concepts are counted from source. They do not measure"
            " the time taken to learn a model, or to write and debug in it.",
        )


def _same_row(a: Entry, first: Standings, b: Entry, second: Standings) -> bool:
    def traits(entry: Entry, standings: Standings) -> tuple[object, ...]:
        info = standings.run.implementations.get(entry.row.source or "")
        return entry.label, entry.row.tuning, info and info.sha256

    return traits(a, first) == traits(b, second) and a.row.fraction == b.row.fraction == 1
