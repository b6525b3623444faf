"""The summary across workloads: one for each machine, size and number of threads."""

from collections.abc import Iterator
from dataclasses import replace

from ..chart_effort import effort_chart
from ..chart_means import means_chart
from ..collection import Cohort, Collection, grouped
from ..document import Block, Cell, Column, Finding, Findings, Line, Paragraph, Section, Table
from ..gaps import OUTCOMES, names
from ..means import (
    Contender,
    contender,
    contenders,
    field,
    mean_of,
    mean_standings,
    shared_by,
)
from ..standings import (
    Clock,
    Entry,
    Standings,
    beats,
    by_speed,
    compute_of,
    leaders,
    total_of,
)
from ..verdict import FASTEST, FASTEST_RESIDENT, comparison, estimate
from ..wording import counted, figure, listed, marked, times
from .cells import count_cell, extrapolation_note, joined, name_cell

_TITLE = "Summary across workloads"


def summary_sections(collection: Collection) -> list[Section]:
    cohorts = [cohort for cohort in collection.cohorts if cohort.cases]
    if len({name for cohort in cohorts for name in cohort.workloads}) < 2:
        return []
    sections = [
        Section(_TITLE, _Summary(cohort, collection).blocks(), cohort.setting, "summary")
        for cohort in cohorts
        if len(cohort.workloads) > 1
    ]
    alone = "; ".join(
        f"{next(iter(cohort.workloads))} on {cohort.setting}"
        for cohort in cohorts
        if len(cohort.workloads) == 1
    )
    if not alone:
        return sections
    note = Paragraph(
        "A mean never mixes machines, sizes or numbers of threads. These runs share theirs with no"
        f" other workload, and are in no mean: {alone}."
    )
    if not sections:
        return [Section(_TITLE, [note], name="summary")]
    return [*sections[:-1], replace(sections[-1], blocks=[*sections[-1].blocks, note])]


class _Summary:
    def __init__(self, cohort: Cohort, collection: Collection) -> None:
        self.cohort = cohort
        self.name = collection.name
        self.number = collection.number
        self.contenders = contenders(cohort.cases)
        self.keys = list(self.contenders)
        self.shared = shared_by(self.keys, cohort.cases)
        self.workloads = grouped(self.shared, lambda standings: standings.case.workload)

    @property
    def reference(self) -> Contender:
        """The baseline, or where that was never timed, the last row."""
        baselines = (contender(s.baseline) for s in self.cohort.cases if s.baseline)
        return next((key for key in baselines if key in self.contenders), self.keys[-1])

    def blocks(self) -> list[Block]:
        if len(self.keys) < 2:
            return [
                Paragraph("Fewer than two simple or tuned rows were timed, so there is no mean.")
            ]
        if not self.shared:
            none = Finding("No mean", "No case has a time for every row.", alert=True)
            return [Findings([none, *self._omissions()]), self._cases_table(None)]
        means = self._means(self.shared)
        by_workload = {own[0].workload_title: self._means(own) for own in self.workloads.values()}
        effort = effort_chart(means)
        if effort:
            note = f"Lines and speed-ups are geometric means. {effort.note}"
            effort = replace(effort, title=f"In the mean: {effort.title}", note=note)
        findings = [self._scope(), *self._omissions(), *self._verdict(means), *self._doubts(means)]
        return [
            Findings(findings),
            self._means_table(means),
            means_chart(by_workload, means),
            *([effort] if effort else []),
            self._cases_table(means),
        ]

    def _means(self, cases: list[Standings]) -> Standings:
        return mean_standings(self.keys, cases, self.reference)

    def _scope(self) -> Finding:
        parts = listed(f"{w} ({counted(len(own), 'case')})" for w, own in self.workloads.items())
        return Finding(
            "What is averaged",
            f"Geometric means over {parts}. Each workload weighs the same, and a case counts only"
            " if every row below was timed in it.",
        )

    def _omissions(self) -> Iterator[Finding]:
        left_out = [s for s in self.cohort.cases if not any(s is kept for kept in self.shared)]
        text = " ".join(
            f"In {listed(map(self.name, cases))}, {lack}."
            for lack, cases in grouped(left_out, self._lack).items()
        )
        if text:
            yield Finding("Left out", text, alert=True)
        timed = {entry.name for entry in self.contenders.values()}
        never = {
            e.name: None for s in self.cohort.cases for e in s.principals if e.name not in timed
        }
        if never:
            yield Finding("Never timed", f"{listed(never)}.", alert=True)
        if repeats := self.cohort.repeats:
            used = listed(dict.fromkeys(self.name(chosen) for _, chosen in repeats))
            yield Finding(
                "Measured again",
                "A case that several runs hold counts once, from the run that tried the most rows,"
                f" or else the latest: {used}.",
            )

    def _lack(self, standings: Standings) -> str:
        outcomes = {entry.name: OUTCOMES[entry.row.outcome] for entry in standings.untimed}
        outcomes |= {entry.name: "used another algorithm" for entry in standings.others}
        outcomes |= {entry.name: "ran on another device" for entry in standings.ranked}
        lacking = [entry for key, entry in self.contenders.items() if key not in field(standings)]
        causes = grouped(lacking, lambda entry: outcomes.get(entry.name, "had no row"))
        return "; ".join(f"{names(entries)} {cause}" for cause, entries in causes.items())

    def _verdict(self, means: Standings) -> Iterator[Finding]:
        yield Finding(FASTEST, _winner(means.ranked, means, total_of))
        if any(e.row.device == "gpu" for e in means.ranked) and all(
            e.compute for e in means.ranked
        ):
            yield Finding(FASTEST_RESIDENT, _winner(means.ranked, means, compute_of))
        for level, entries in grouped(means.entries, lambda entry: entry.row.level).items():
            if 1 < len(entries) < len(means.entries):
                yield Finding(f"Fastest {level} code", _winner(entries, means, total_of))
        pairs = grouped(means.entries, lambda entry: (entry.row.backend, entry.row.device))
        if gains := [self._gain(*pair) for pair in pairs.values() if len(pair) == 2]:
            yield Finding("What tuning buys", " ".join(gains))
        peers = [
            f"{peer.name} in {self.name(standings)}{estimate(peer, standings.ranked[0])}"
            + (
                ", without passing our check"
                if peer.row.check and not peer.row.check.passed
                else ""
            )
            for standings in self.shared
            for peer in standings.peers
            if beats(peer.total, standings.ranked[0].total)
        ]
        if peers:
            yield Finding("Faster libraries", f"These beat every ranked row: {'; '.join(peers)}.")

    def _gain(self, simple: Entry, tuned: Entry) -> str:
        text = f"{tuned.name} {comparison(tuned, simple)} {simple.name}"
        if simple.effort and tuned.effort:
            text += f", with {times(self._lines(tuned) / self._lines(simple))} the lines"
        if simple.row.memory != tuned.row.memory:
            text += " and another transfer path"
        return f"{text}."

    def _lines(self, entry: Entry) -> float:
        return mean_of(contender(entry), self.shared, lambda each: each.sloc)

    def _doubts(self, means: Standings) -> Iterator[Finding]:
        def having(trait: str) -> list[Standings]:
            return [s for s in self.shared if any(getattr(e.row, trait) for e in field(s).values())]

        if estimated := having("extrapolated"):
            text = f"Some times in {listed(map(self.name, estimated))} are scaled up from a part."
            best, reference = contender(means.ranked[0]), self.reference
            whole = [
                standings
                for standings in self.shared
                if not any(field(standings)[key].row.extrapolated for key in (best, reference))
            ]
            if best != reference and 0 < len(whole) < len(self.shared):
                first, second = mean_standings([best, reference], whole, reference).entries
                text += (
                    f" Over the {counted(len(whole), 'case')} in which both ran whole, "
                    f"{first.name} {comparison(first, second)} {second.name}."
                )
            yield Finding("Extrapolated", text, alert=True)
        if warned := having("warnings"):
            text = (
                f"Rows of {listed(map(self.name, warned))} carry warnings, which the means inherit"
            )
            yield Finding("Caution", f"{text}; see the threats to validity.", alert=True)

    def _means_table(self, means: Standings) -> Table:
        reference = means.baseline
        assert reference is not None
        firsts = [contender(e) for s in self.shared for e in leaders(list(field(s).values()))]

        def line(entry: Entry) -> Line:
            estimated = means.speedup_extrapolated(entry)
            effort = [Cell(), Cell()]
            if entry.effort and reference.effort:
                relative = self._lines(entry) / self._lines(reference)
                gain = reference.total.median_s / entry.total.median_s / relative
                effort = [
                    Cell(figure(relative), value=relative),
                    Cell(marked(figure(gain), estimated), value=gain),
                ]
            cells: list[Cell | str] = [
                name_cell(entry),
                means.rank_text(entry),
                replace(_ratio(entry, reference, total_of, bounds=True), strong=True),
                _ratio(entry, reference, compute_of, bounds=True)
                if entry.compute and reference.compute
                else Cell(),
                *effort,
                count_cell(firsts.count(contender(entry))),
            ]
            return Line(cells, tone="first" if means.rank(entry) == 1 else "plain")

        columns = [
            Column("Row", left=True),
            Column("Rank"),
            Column("Speed-up", "bounds"),
            Column("Without transfers", "bounds"),
            Column("Relative effort"),
            Column("Speed-up over effort"),
            Column("Cases first", f"of {len(self.shared)}"),
        ]
        note = joined(
            f"Speed-ups and relative effort (source lines) are against {reference.label}. The"
            " bounds put every time at an end of its 95% interval. “=” marks a tie, and rows that"
            " tie for first in a case each count it.",
            extrapolation_note(means.entries),
        )
        title = f"Geometric means over {counted(len(self.workloads), 'workload')}"
        title += f" on {self.cohort.setting}"
        return Table("means", title, columns, [line(entry) for entry in means.ranked], note)

    def _cases_table(self, means: Standings | None) -> Table:
        def line(name: Cell, standings: Standings) -> Line:
            found = field(standings)
            reference, best = found.get(self.reference), leaders(list(found.values()))
            cells = [
                replace(_ratio(found[key], reference, total_of), strong=found[key] in best)
                if key in found and reference
                else Cell("–")
                for key in self.keys
            ]
            return Line([name, *cells], tone="first" if standings is means else "plain")

        lines = [
            line(Cell(self.name(s), "" if shared_by(self.keys, [s]) else "not in the mean"), s)
            for own in self.cohort.workloads.values()
            for s in own
        ]
        if means:
            lines.append(line(Cell("Geometric mean", strong=True), means))
        columns = [
            Column(entry.title, f"{entry.row.variant}, {(entry.row.device or '').upper()}")
            for entry in self.contenders.values()
        ]
        note = joined(
            "Bold rows are first, or tie for it. A dash stands where the row or the reference was"
            " not timed. Both times of every ratio are from one run.",
            extrapolation_note(e for s in self.cohort.cases for e in field(s).values()),
        )
        title = f"Speed-up over {self.contenders[self.reference].name} in each case, with transfers"
        return Table("cases", title, [Column("Case", left=True), *columns], lines, note)


def _ratio(entry: Entry, reference: Entry, clock: Clock, bounds: bool = False) -> Cell:
    if entry is reference:
        return Cell(times(1), "reference" if bounds else "", 1.0)
    own, other = clock(entry), clock(reference)
    ratio = other.median_s / own.median_s
    estimated = entry.row.extrapolated or reference.row.extrapolated
    limits = f"{figure(other.low_s / own.high_s)}–{figure(other.high_s / own.low_s)}"
    return Cell(marked(times(ratio), estimated), marked(limits, estimated) if bounds else "", ratio)


def _winner(entries: list[Entry], means: Standings, clock: Clock) -> str:
    best, reference = leaders(entries, clock), means.baseline
    first = best[0]
    rest = by_speed([entry for entry in entries if entry not in best], clock)
    rivals = dict.fromkeys(
        [*rest[:1], *([reference] if reference and reference not in best else [])]
    )
    versus = [f"{comparison(first, rival, clock)} {rival.label}" for rival in rivals]
    if len(best) == 1:
        return f"{first.label}. It {', and '.join(versus)}."
    tie = f"A tie{estimate(*best)} between {listed(entry.label for entry in best)}."
    return f"{tie} {first.name} {', and '.join(versus)}." if versus else tie
