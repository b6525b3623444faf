"""The verdict on one case, in words. Pure functions of its standings.

People quote these sentences, so each names the rows that it compares and where they ran, calls a
tie a tie, and quotes no extrapolated figure: those are in the tables, marked.
"""

import math
from collections.abc import Iterator, Sequence

from ...record.statistics import beats, tied, too_noisy
from ..document import Finding
from ..wording import listed, seconds, sentence, shortfall, times
from .gaps import gaps, names
from .standings import (
    Clock,
    Entry,
    Standings,
    by_speed,
    compute_of,
    kernels_of,
    leaders,
    paths_differ,
    total_of,
)

FASTEST = "Fastest with transfers"
FASTEST_RESIDENT = "Fastest without transfers"


def verdict(standings: Standings) -> list[Finding]:
    findings = list(gaps(standings))
    if standings.run.policy.check_only:
        return findings
    if not standings.ranked:
        which = " of the workload's algorithm" if standings.others else ""
        none = Finding("No ranking", f"No implementation{which} was timed.", alert=True)
        return [*findings, none, *_others(standings)]
    parts = (_fastest, _transfers, _levels, _least_code, _ties, _baseline, _others, _peers)
    for part in (*parts, _searched, _caution):
        findings += part(standings)
    return findings


def duration(entry: Entry, clock: Clock = total_of) -> str:
    return "an extrapolated time" if entry.row.extrapolated else seconds(clock(entry).median_s)


def comparison(a: Entry, b: Entry, clock: Clock = total_of) -> str:
    """The words between the two names: "is 3.10× as fast as", "ties with".

    GPU rows that took different transfer paths are compared on compute, and the words say so.
    """
    if clock is total_of and paths_differ(a, b):
        if not (a.compute and b.compute):
            return "took another transfer path than"
        return f"in compute alone {comparison(a, b, compute_of)}"
    first, second = clock(a), clock(b)
    if too_noisy(first, second):
        return "is too noisy to compare with"
    if tied(first, second):
        return f"ties{estimate(a, b)} with"
    faster = first.median_s < second.median_s
    if estimate(a, b):
        return f"is {'faster' if faster else 'slower'}{estimate(a, b)} than"
    if faster:
        return f"is {times(second.median_s / first.median_s)} as fast as"
    return f"takes {times(first.median_s / second.median_s)} as long as"


def estimate(*entries: Entry) -> str:
    return " (extrapolated)" if any(entry.row.extrapolated for entry in entries) else ""


def _winner(entries: Sequence[Entry], clock: Clock = total_of) -> str:
    best = leaders(entries, clock)
    if len(best) > 1:
        return f"A tie between {listed(f'{e.label} at {duration(e, clock)}' for e in best)}."
    first, *others = by_speed(entries, clock)
    opening = f"{first.label}, {duration(first, clock)}"
    if not others:
        return f"{opening}, with no other row timed to compare."
    second, *level = leaders(others, clock)
    versus = f"{opening}. It {comparison(first, second, clock)}"
    if level:
        return f"{versus} {second.label}, which ties for second with {names(level)}."
    return f"{versus} the next, {second.label}."


def _fastest(standings: Standings) -> Iterator[Finding]:
    ranked = standings.ranked
    yield Finding(FASTEST, _winner(ranked) + faster_peers(standings, ranked, total_of))
    if all(entry.row.device == "cpu" for entry in standings.timed):
        yield Finding(FASTEST_RESIDENT, "The same, since a CPU row transfers nothing.")
    elif split := [entry for entry in ranked if entry.compute]:
        text = _winner(split, compute_of) + faster_peers(standings, split, compute_of)
        if unsplit := [entry for entry in ranked if not entry.compute]:
            text += f" No such time was recorded for {names(unsplit)}."
        yield Finding(FASTEST_RESIDENT, text)


def faster_peers(standings: Standings, ours: Sequence[Entry], clock: Clock) -> str:
    """Quoted alone, "fastest" must not hide that a library did better."""
    best = clock(by_speed(ours, clock)[0])
    peers = [peer for peer in standings.peers if clock is total_of or peer.compute]
    faster = [
        peer.name + estimate(peer) + flaws(peer) for peer in peers if beats(clock(peer), best)
    ]
    if not faster:
        return ""
    return f" Outside the ranking, {listed(faster)} {'are' if faster[1:] else 'is'} faster still."


def flaws(peer: Entry) -> str:
    """Why a peer does not do the same job, in brackets. Empty if it does."""
    found = {
        "did not pass our check": peer.row.failed_check,
        "was not checked": peer.row.check is None,
        "uses another algorithm": peer.other_algorithm,
    }
    said = [flaw for flaw, applies in found.items() if applies]
    return f" (which {listed(said)})" if said else ""


def _transfers(standings: Standings) -> Iterator[Finding]:
    """The finding that a GPU computes faster than the best CPU row, yet loses on transfers."""
    cpu = next((entry for entry in standings.ranked if entry.row.device == "cpu"), None)
    gpus = [entry for entry in standings.ranked if entry.row.device == "gpu"]
    if cpu is None:
        return
    quicker = [gpu for gpu in gpus if gpu.compute and beats(gpu.compute, compute_of(cpu))]
    if not quicker:
        return
    if any(beats(gpu.total, cpu.total) for gpu in gpus):
        if losers := [gpu for gpu in quicker if beats(cpu.total, gpu.total)]:
            yield Finding(
                "Transfers decide",
                f"Though slower to compute, {cpu.label} beats "
                f"{listed(gpu.label for gpu in losers)} once transfers count"
                f"{estimate(cpu, *losers)}.",
            )
        return
    gpu = quicker[0]
    wins = all(beats(cpu.total, other.total) for other in gpus)
    opening = "The CPU wins" if wins else "The CPU ties with the GPU"
    text = (
        f"{opening} once transfers count. Computing alone, {gpu.label} "
        f"{comparison(gpu, cpu, compute_of)} {cpu.label}; from host arrays to host arrays it takes "
        f"{duration(gpu)} against {duration(cpu)}."
    )
    if (phases := gpu.row.phases) and not gpu.row.extrapolated:
        copying_s = phases.upload.median_s + phases.download.median_s
        text += f" Its upload and download take {seconds(copying_s)}."
    yield Finding("Transfers decide", text)


def _levels(standings: Standings) -> Iterator[Finding]:
    for level in ("simple", "tuned"):
        entries = [entry for entry in standings.ranked if entry.row.level == level]
        if not entries:
            continue
        stand_ins = standings.stand_ins if level == "tuned" else []
        text = _winner([*entries, *stand_ins])
        if stand_ins:
            text += f" For want of a tuned row, this counts {names(stand_ins)}."
        if reused := [entry for entry in entries if entry.same_as_simple]:
            text += " " + sentence("; ".join(f"{e.name} is {reuse(e)}" for e in reused))
        yield Finding(f"Fastest {level} code", text)


def reuse(entry: Entry) -> str:
    """What a tuned row is when it has no source of its own."""
    if entry.row.memory:
        return f"the same kernel as {entry.title} simple, on the {entry.row.memory} path"
    return f"the same code as {entry.title} simple"


def _least_code(standings: Standings) -> Iterator[Finding]:
    # One row for each source, its fastest, so that a kernel does not tie with itself.
    by_source = {e.row.source: e for e in reversed(standings.ranked) if e.effort}
    if len(by_source) < 2:
        return
    fewest = min(entry.sloc for entry in by_source.values())
    shortest = by_speed([entry for entry in by_source.values() if entry.sloc == fewest])
    text = f"{listed(entry.label for entry in shortest)}, {_lines_of(shortest)}"
    if any(entry.effort and entry.sloc <= fewest for entry in standings.untimed):
        text += ", among the rows that were timed"
    fastest = leaders(standings.ranked)
    # Of rows that tie for fastest, the shortest says what that speed costs.
    first, best = shortest[0], min(fastest, key=lambda e: e.sloc if e.effort else math.inf)
    subject = first.name if len(shortest) > 1 else "It"
    if fastest == [first]:
        text += f". {subject} is also the fastest."
    elif first in fastest:
        text += f". {subject} also ties for fastest."
    else:
        lines = f", which has {best.sloc_words}" if best.effort else ""
        text += f". {subject} {comparison(first, best)} {best.label}{lines}."
    on_gpu = [entry for entry in by_source.values() if entry.row.device == "gpu"]
    if on_gpu and (fewest_on_gpu := min(entry.sloc for entry in on_gpu)) > fewest:
        shortest_on_gpu = [entry for entry in on_gpu if entry.sloc == fewest_on_gpu]
        text += f" On the GPU: {names(shortest_on_gpu)}, {_lines_of(shortest_on_gpu)}."
    yield Finding("Least code", text)


def _lines_of(as_long: Sequence[Entry]) -> str:
    words = [entry.sloc_words for entry in as_long]
    return listed(words) if len(set(words)) > 1 else words[0] + (" each" if words[1:] else "")


def _ties(standings: Standings) -> Iterator[Finding]:
    if groups := standings.ties():
        text = "; ".join(names(group) + estimate(*group) for group in groups)
        yield Finding("Ties", f"Totals too close to tell apart: {text}.")
    elif len(standings.ranked) > 1:
        yield Finding("Ties", "None: every ranked total differs clearly from the others.")


def _baseline(standings: Standings) -> Iterator[Finding]:
    baseline = standings.baseline
    if baseline is None:
        yield Finding("Speed-ups", "None are given: no right row was timed on the CPU.")
        return
    text = f"Totals against {baseline.label}, which takes {duration(baseline)}."
    if standings.lacks_compiled_baseline:
        text += " No compiled CPU row ran, such as OpenMP's, which could be several times faster."
    if best := [entry for entry in leaders(standings.ranked) if entry is not baseline]:
        text += "".join(f" {e.label} {comparison(e, baseline)} that baseline." for e in best)
    yield Finding("Speed-ups", text)


def _others(standings: Standings) -> Iterator[Finding]:
    for entry in standings.others:
        text = sentence(
            f"{entry.name} has no rank, being another algorithm: {entry.other_algorithm}"
        )
        text += f" It takes {duration(entry)}"
        for best in standings.ranked[:1]:
            text += f", and {comparison(entry, best)} {best.label}"
        yield Finding("Another algorithm", f"{text}.")


def _searched(standings: Standings) -> Iterator[Finding]:
    if searched := [entry for entry in standings.timed if entry.row.searched]:
        text = f"The launch parameters of {names(searched)} came from crosskernel tune."
        yield Finding("Searched", text)


def _peers(standings: Standings) -> Iterator[Finding]:
    """Against the fastest library that does the job, and any faster one that does not quite."""
    best = standings.ranked[0]
    sound = [p for p in standings.peers if not (flaws(p) or p.row.extrapolation_in_doubt)]
    for peer in standings.peers:
        text = f"{best.label} {comparison(best, peer)} {peer.label}, which takes {duration(peer)}."
        text += _resident(best, sound if peer in sound else [peer])
        alike = [entry for entry in standings.ranked if entry.row.device == peer.row.device]
        # A lead may come from the device, so also compare like with like.
        if alike and alike[0] is not best:
            text += f" On the same device, {alike[0].label} {comparison(alike[0], peer)} the peer."
        if peer.other_algorithm:
            text += " " + sentence(f"The peer uses another algorithm: {peer.other_algorithm}")
        if peer.row.check is None:
            text += " The peer's answer was not checked."
        elif not peer.row.check.passed:
            text += " " + sentence(
                f"The peer's answer did not pass our check: {shortfall(peer.row.check)}"
            )
        yield Finding(f"Against {peer.name}", text)
        if peer in sound:
            return


def _resident(best: Entry, peers: Sequence[Entry]) -> str:
    """The ratio without transfers, against whichever peer is fastest by that measure."""
    rivals = by_speed([peer for peer in peers if peer.compute], compute_of)
    if not (rivals and best.compute and "gpu" in (best.row.device, rivals[0].row.device)):
        return ""
    # Kernel time leaves out a row's work on the host, so it is never set against a CPU's time.
    if best.row.kernel_s and rivals[0].row.kernel_s:
        rival = by_speed([peer for peer in rivals if peer.row.kernel_s], kernels_of)[0]
        return f" In kernels alone, it {comparison(best, rival, kernels_of)} {rival.name}."
    return f" Without transfers, it {comparison(best, rivals[0], compute_of)} {rivals[0].name}."


def _caution(standings: Standings) -> Iterator[Finding]:
    warned: dict[str, list[Entry]] = {}
    for entry in standings.timed:
        for warning in entry.row.warnings:
            warned.setdefault(warning, []).append(entry)
    if warned:
        text = " ".join(sentence(f"{names(rows)}: {warning}") for warning, rows in warned.items())
        yield Finding("Caution", text, alert=True)
