"""The short report's method and threats to validity, in a few sentences."""

from ...record.statistics import CONFIDENCE, LEAST_RATIO
from ..analysis.caveats import caveats
from ..analysis.selection import Selection
from ..document import Finding, Findings, Section
from ..wording import listed, percent
from .cells import ONCE_NOTE, joined

_SAID_ELSEWHERE = ("Failed", "Incomplete", "No GPU was timed")


def reading_section(selection: Selection) -> Section:
    shown = selection.shown
    if not shown:
        return Section("Method and limits", [])
    rows = [entry.row for standings in shown for entry in standings.timed]
    based = [standings for standings in shown if standings.baseline]
    uncompiled = dict.fromkeys(s.title for s in based if s.lacks_compiled_baseline)
    sizes = sorted({standings.run.policy.size for standings in shown} - {"full"})
    facts = {
        "Times": joined(
            "Total is the median time of a warm call, from host arrays to host arrays.",
            "Its copies go through pinned buffers, which can be several times as fast as a"
            " library's own." * any(row.memory == "staged" for row in rows),
            "Compute leaves out transfers, and Kernels is the time that the GPU was busy."
            * any(row.device == "gpu" for row in rows),
            ONCE_NOTE * any(row.once for row in rows),
        ),
        "Ranks": "Only code that passed its check against a reference is ranked, by its total. Two"
        f" tie (=) if their {percent(CONFIDENCE)} intervals overlap or their medians are within"
        f" {percent(LEAST_RATIO - 1)}. The intervals allow for drift in the host's speed, but leave"
        " out what changes between runs.",
        "Speed-ups": joined(
            "They are against that run's fastest right CPU code with the same algorithm.",
            f"That of {listed(uncompiled)} had no compiled CPU code, such as OpenMP's, so it can"
            " overstate a gain several times."
            if uncompiled
            else "",
            f"Inputs of size {listed(sizes)} give fixed costs more weight than full ones."
            if sizes
            else "",
        ),
        "Effort": "Simple code is as a newcomer would write it, and tuned code as an expert would."
        " Lines leave out comments and transfer code, and are only a proxy for the work.",
    }
    findings = [Finding(topic, text) for topic, text in facts.items()]
    for group in selection.groups:
        if cases := [standings for standings in group if standings in shown]:
            origin = selection.origin_of(cases)
            findings += (
                Finding(", ".join(filter(None, [found.topic, origin])), found.text, found.alert)
                for found in caveats(cases)
                if found.topic not in _SAID_ELSEWHERE
            )
    return Section("Method and limits", [Findings(findings, quiet=True)])
