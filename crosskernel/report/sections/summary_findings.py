"""What the means across workloads show, and what they leave out."""

from collections.abc import Iterator

from ...record.statistics import beats
from ..analysis.collection import grouped
from ..analysis.gaps import OUTCOMES, names
from ..analysis.means import Pool, contender, field, mean_standings
from ..analysis.standings import Clock, Entry, Standings, by_speed, compute_of, leaders, total_of
from ..analysis.verdict import FASTEST, FASTEST_RESIDENT, comparison, estimate, flaws
from ..document import Finding
from ..wording import counted, listed, times


def summary_findings(pool: Pool, means: Standings) -> list[Finding]:
    return [_scope(pool), *omissions(pool), *_verdict(pool, means), *_doubts(pool, means)]


def _scope(pool: Pool) -> Finding:
    parts = listed(f"{w} ({counted(len(own), 'case')})" for w, own in pool.workloads.items())
    stood_in = any(standings.stand_ins for standings in pool.shared)
    return Finding(
        "What is averaged",
        f"Geometric means over {parts}. Each workload weighs the same, and a case counts only"
        " if every row below was timed in it."
        + (" A backend's simple row stands in where it has no tuned one." if stood_in else ""),
    )


def omissions(pool: Pool) -> Iterator[Finding]:
    left_out = [s for s in pool.cohort.cases if not any(s is kept for kept in pool.shared)]
    text = " ".join(
        f"In {pool.collection.names(cases)}, {lack}."
        for lack, cases in grouped(left_out, lambda standings: _lack(pool, standings)).items()
    )
    if text:
        yield Finding("Left out", text, alert=True)
    timed = {entry.name for entry in pool.contenders.values()}
    never = {e.name: None for s in pool.cohort.cases for e in s.principals if e.name not in timed}
    if never:
        yield Finding("Never timed", f"{listed(never)}.", alert=True)
    if repeats := pool.cohort.repeats:
        used = listed(dict.fromkeys(pool.collection.name(chosen) for _, chosen in repeats))
        yield Finding(
            "Measured again",
            "A case that several runs hold counts once, from the run that tried the most rows,"
            f" or else the latest: {used}.",
        )


def _lack(pool: Pool, standings: Standings) -> str:
    outcomes = {entry.name: OUTCOMES[entry.row.outcome] for entry in standings.untimed}
    outcomes |= {entry.name: "used another algorithm" for entry in standings.others}
    outcomes |= {entry.name: "ran on another device" for entry in standings.ranked}
    lacking = [entry for key, entry in pool.contenders.items() if key not in field(standings)]
    causes = grouped(lacking, lambda entry: outcomes.get(entry.name, "had no row"))
    return "; ".join(f"{names(entries)} {cause}" for cause, entries in causes.items())


def _verdict(pool: Pool, means: Standings) -> Iterator[Finding]:
    yield Finding(FASTEST, _winner(means.ranked, means, total_of))
    if any(e.row.device == "gpu" for e in means.ranked) and all(e.compute for e in means.ranked):
        yield Finding(FASTEST_RESIDENT, _winner(means.ranked, means, compute_of))
    for level, entries in grouped(means.entries, lambda entry: entry.row.level).items():
        if len(entries) > 1 and not set(leaders(means.ranked)) <= set(entries):
            yield Finding(f"Fastest {level} code", _winner(entries, means, total_of))
    pairs = grouped(means.entries, lambda entry: (entry.row.backend, entry.row.device))
    if gains := [_gain(pool, *pair) for pair in pairs.values() if len(pair) == 2]:
        yield Finding("What tuning buys", " ".join(gains))
    peers = [
        f"{peer.name} in {pool.collection.name(standings)}{estimate(peer, standings.ranked[0])}"
        + flaws(peer)
        for standings in pool.shared
        for peer in standings.peers
        if beats(peer.total, standings.ranked[0].total)
    ]
    if peers:
        yield Finding("Faster libraries", f"These beat every ranked row: {'; '.join(peers)}.")


def _gain(pool: Pool, simple: Entry, tuned: Entry) -> str:
    text = f"{tuned.name} {comparison(tuned, simple)} {simple.name}"
    if simple.effort and tuned.effort:
        text += f", with {times(pool.lines(tuned) / pool.lines(simple))} the lines"
        text += ", and intrinsics" if tuned.intrinsics else ""
    return f"{text}."


def _doubts(pool: Pool, means: Standings) -> Iterator[Finding]:
    def having(trait: str) -> list[Standings]:
        return [s for s in pool.shared if any(getattr(e.row, trait) for e in field(s).values())]

    if estimated := having("extrapolated"):
        text = f"Some times in {pool.collection.names(estimated)} are scaled up from a part."
        best, reference = contender(means.ranked[0]), pool.reference
        whole = [
            standings
            for standings in pool.shared
            if not any(field(standings)[key].row.extrapolated for key in (best, reference))
        ]
        if best != reference and 0 < len(whole) < len(pool.shared):
            first, second = mean_standings([best, reference], whole, reference).entries
            text += (
                f" Over the {counted(len(whole), 'case')} in which both ran whole, "
                f"{first.name} {comparison(first, second)} {second.name}."
            )
        yield Finding("Extrapolated", text, alert=True)
    if warned := having("warnings"):
        text = f"Rows of {pool.collection.names(warned)} carry warnings, which the means inherit"
        yield Finding("Caution", f"{text}; see the threats to validity.", alert=True)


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
