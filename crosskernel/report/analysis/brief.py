"""The answer for one case in at most three sentences, to be read under its table."""

from collections.abc import Iterator
from itertools import islice

from ...record.statistics import beats, tied
from ..wording import listed, percent, seconds
from .gaps import fastest_names
from .standings import (
    Entry,
    Standings,
    by_speed,
    champion,
    compute_of,
    kernels_of,
    leaders,
    total_of,
)
from .verdict import comparison, estimate, flaws

MOST_SENTENCES = 3
# A single run has no interval, so it counts as quicker only by this factor.
CLEARLY_ONCE = 1.25


def in_brief(standings: Standings) -> list[str]:
    if not standings.ranked:
        return []
    parts = (_winner, _host, _library, _once, _least_code)
    return list(islice((text for part in parts for text in part(standings)), MOST_SENTENCES))


def no_ranking(standings: Standings) -> str:
    if standings.run.policy.check_only:
        return "Nothing is timed with --check-only."
    return "No ranking: no implementation of the workload's algorithm was timed."


def _winner(standings: Standings) -> Iterator[str]:
    ranked, baseline = standings.ranked, standings.baseline
    best, first = leaders(ranked), champion(ranked)
    if len(ranked) == 1:
        yield f"{first.name} is the only row of ours that was timed."
        return
    # Quoted alone, "fastest" must not hide that a library did better.
    outdone = any(peer.total.median_s < first.total.median_s for peer in standings.peers)
    text = f"{fastest_names(ranked)} {'tie for' if best[1:] else 'is'} fastest"
    text += (" of ours" if outdone else "") + estimate(*best)
    subject = first.name if best[1:] else "it"
    rivals = [e for e in ranked if e.row.backend not in {one.row.backend for one in best}]
    if first.stale:  # Today's code may give another ratio.
        pass
    elif pair := _held_back_by_transfers(standings):
        gpu, cpu = pair
        text += f" once transfers count, though without them {gpu.name}"
        text += f" {comparison(gpu, cpu, compute_of)} {cpu.name}"
    elif first.row.device == "gpu" and baseline and baseline not in best:
        how = " and tensor cores" if first.row.tensor_share else ""
        text += f"; with transfers{how}, {subject} {_against_the_cpu(first, baseline, standings)}"
    elif rivals and not tied(first.total, rivals[0].total):
        text += f"; {subject} {comparison(first, rivals[0])} the next model's best, "
        text += rivals[0].name
    yield f"{text}."


def _against_the_cpu(gpu: Entry, baseline: Entry, standings: Standings) -> str:
    text = f"{comparison(gpu, baseline)} the CPU's best, {baseline.name}"
    if standings.lacks_compiled_baseline:
        text += " (no compiled CPU row ran, which could be several times faster)"
    if (other := standings.cpu_shortcut) and not beats(other.total, gpu.total):
        text += f", and {comparison(gpu, other)} {other.name}{flaws(other)}"
    native = gpu.row.total_native
    if native and beats(gpu.total, baseline.total) and not beats(native, baseline.total):
        text += ", but no faster with its library's own copies"
    return text


def _host(standings: Standings) -> Iterator[str]:
    if (best := champion(standings.ranked)).host_bound:
        yield f"{kernel_share(best)}: most is host code and launches."


def kernel_share(entry: Entry) -> str:
    share = kernels_of(entry).median_s / entry.total.median_s
    return f"Kernels take {percent(share) if share >= 0.01 else 'under 1%'} of {entry.name}'s time"


def _held_back_by_transfers(standings: Standings) -> tuple[Entry, Entry] | None:
    """The GPU row that computes fastest, and a CPU row that wins or ties though slower at that."""
    cpus = [entry for entry in leaders(standings.ranked) if entry.row.device == "cpu"]
    gpus = [entry for entry in standings.ranked if entry.row.device == "gpu" and entry.compute]
    if not (cpus and gpus):
        return None
    gpu = by_speed(gpus, compute_of)[0]
    return (gpu, cpus[0]) if beats(compute_of(gpu), compute_of(cpus[0])) else None


def _library(standings: Standings) -> Iterator[str]:
    best, peers = champion(standings.ranked), standings.peers
    sound = [peer for peer in peers if not (flaws(peer) or peer.row.extrapolation_in_doubt)]
    clauses = []
    if sound:
        text = f"{best.name} {comparison(best, sound[0])} the best library, {sound[0].name}"
        if sound[0].row.threads == 1 and sound[0].row.device == "cpu" and best.row.threads != 1:
            text += " on one CPU thread"
        elif sound[0].row.device != best.row.device:
            text += f" on the {str(sound[0].row.device).upper()}"
        profiled = by_speed([peer for peer in sound if peer.row.kernel_s], kernels_of)
        if best.row.kernel_s and profiled:
            rival, words = profiled[0], comparison(best, profiled[0], kernels_of)
            words = words.rpartition(" ")[0] if rival is sound[0] else f"{words} {rival.name}"
            both = words == "ties" and tied(best.total, rival.total)
            text += ", also in kernels alone" if both else f", and in kernels alone {words}"
        clauses.append(text)
    faster = [p for p in peers if p not in sound and beats(total_of(p), total_of(best))]
    if faster:
        who = listed(peer.name + estimate(peer) + flaws(peer) for peer in faster)
        clauses.append(f"{who} {'are' if faster[1:] else 'is'} faster than {best.name}")
    elif sound and flaws(peers[0]) and beats(total_of(peers[0]), total_of(sound[0])):
        # Many would use it all the same, and their gain is the smaller one.
        clauses.append(f"it {comparison(best, peers[0])} {peers[0].name}{flaws(peers[0])}")
    if clauses:
        yield f"{'; '.join(clauses)}."


def _once(standings: Standings) -> Iterator[str]:
    """Only where running it once has another winner."""
    right = [*standings.ranked, *(peer for peer in standings.peers if not flaws(peer))]
    once_s = {entry: entry.row.once.total_s for entry in right if entry.row.once}
    warm = [entry for entry in leaders(standings.ranked) if entry in once_s]
    if not warm:
        return
    first, rival = min(once_s, key=once_s.__getitem__), min(warm, key=once_s.__getitem__)
    if CLEARLY_ONCE * once_s[first] < once_s[rival]:
        yield (
            f"Run once, {first.name} takes {seconds(once_s[first])}, "
            f"against {seconds(once_s[rival])} for {rival.name}."
        )


def _least_code(standings: Standings) -> Iterator[str]:
    """What the winner's speed costs, beside the shortest code on the same device."""
    fastest = [entry for entry in leaders(standings.ranked) if entry.effort]
    if not fastest:
        return
    best = min(fastest, key=lambda entry: entry.sloc)
    alike = [e for e in standings.ranked if e.effort and e.row.device == best.row.device]
    # A ladder's first rung may be shorter still, but only by a fault that it is there to show.
    shortest = min((e for e in alike if e.row.level != "rung"), key=lambda e: e.sloc, default=best)
    if shortest.sloc < best.sloc and not beats(best.total, shortest.total):
        shortest, best = best, fastest[0]  # That a few lines fewer tie with it says little.
    if shortest.sloc < best.sloc:
        yield (
            f"{shortest.name}, at {shortest.sloc_words}, {comparison(shortest, best)} "
            f"{best.name} at {best.sloc_words}."
        )
