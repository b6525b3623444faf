"""The advice in words: what to do first, and how that compares with the other device."""

from collections.abc import Sequence

from ...wording import listed, times
from ..standings import paths_differ
from .choice import Choice
from .estimate import Estimate


def summary(choice: Choice, untried: Sequence[str] = ()) -> str:
    """`untried` names faster rows that would count as portable if they had been timed on a CPU."""
    best, second, first = choice.best, choice.runner_up, choice.advised
    own = (
        f"write it in {best.entry.title}, {best.entry.row.variant}"
        if best.on_gpu
        else f"stay on the CPU, with {best.entry.name}"
    ) + f" ({best.entry.sloc_words} here)"
    action, rival = own, _rival(choice)
    if first.entry.peer:
        other = first.entry.other_algorithm.rstrip(".")
        action = "call the library" if first.on_gpu else "stay on the CPU and call the library"
        action += f", {first.entry.name}" + f", which uses another algorithm ({other})" * bool(
            other
        )
    if untried:
        action = (
            f"measure first: {listed(untried)} would be faster and may be portable, but no run has "
            f"tried that on a CPU. Until then, {action}"
        )
    sentences = [f"{action[0].upper()}{action[1:]}.", _against(choice, rival)]
    on_cpu = next((e for e in choice.everything if not e.on_gpu and choice.allows(e)), None)
    if on_cpu and first.on_gpu and first.total_s < on_cpu.total_s < first.native_s:
        winner = "the CPU" if on_cpu is rival else on_cpu.entry.name
        sentences.append(f"That needs pinned buffers: with plain copies, {winner} wins.")
    if choice.baseline and not choice.has_compiled_baseline:
        sentences.append("No compiled CPU row, such as OpenMP, was timed; one may be faster.")
    if first.entry.peer:
        cost = "" if rival is best else f": it {_compared(best, first, first.entry.name)}"
        sentences.append(f"If the library cannot do your job, {own}{cost}.")
    elif second and second is not rival:
        name = f"{second.entry.name} ({second.entry.sloc_words})"
        if second is not choice.others[0]:
            name += f", which ties with {choice.others[0].entry.name}"
        sentences.append(f"The runner-up, {name}, {_compared(second, best)}.")
    library = choice.library
    if library and second and library not in (first, rival) and library.total_s < second.total_s:
        sentences.append(f"A library, {library.entry.name}, {_compared(library, best)}.")
    return " ".join(sentences)


def cost_of_limits(choice: Choice) -> list[str]:
    """A sentence, if a row that was not allowed is clearly faster than the advice."""
    fastest, first = choice.everything[0], choice.advised
    if first.matches(fastest) or choice.allows(fastest):
        return []
    lines = "a library" if fastest.entry.peer else fastest.entry.sloc_words
    return [f"Outside your limits, {fastest.entry.name} ({lines}) {_compared(fastest, first)}."]


def _rival(choice: Choice) -> Estimate | None:
    """The best on the other device: the CPU baseline, or the fastest GPU row that is allowed."""
    if choice.advised.on_gpu:
        return choice.baseline
    return next((one for one in choice.everything if one.on_gpu and choice.allows(one)), None)


def _against(choice: Choice, rival: Estimate | None) -> str:
    first = choice.advised
    if rival and first.on_gpu:
        barred = not (rival.entry.peer or choice.allows(rival))
        name = f"{rival.entry.name} on the CPU" + ", which is outside your limits" * barred
        return f"With transfers, it {_compared(first, rival, name)}."
    if rival:
        return f"With transfers, {rival.entry.name} on the GPU {_compared(rival, first)}."
    if first.on_gpu:
        return "No CPU row of this algorithm was timed, so staying on the CPU may be better."
    if any(one.on_gpu for one in choice.everything):
        return "No GPU row is within your limits."
    return "No GPU was timed, so one may be faster."


def _compared(one: Estimate, other: Estimate, name: str = "") -> str:
    """Such as "takes 2.00× the time". A ratio of unlike measurements gets no figure."""
    ratio = one.total_s / other.total_s
    rough = any(
        e.from_a_fraction or e.far_outside or e.entry.slowed_by_staging for e in (one, other)
    )
    if one.matches(other) and other.matches(one):
        words, link = "is about as fast", "as"
    elif one.overlaps(other):
        words, link = f"is not clearly {'slower' if ratio > 1 else 'faster'}", "than"
    elif rough or paths_differ(one.entry, other.entry):
        words, link = "is slower" if ratio > 1 else "is faster", "than"
    elif ratio > 1:
        words, link = f"takes {times(ratio)} the time", "of"
    else:
        words, link = f"is {times(1 / ratio)} as fast", "as"
    return f"{words} {link} {name}" if name else words
