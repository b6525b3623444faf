"""The rows of a sweep that failed or did not run, which its curves can show only as gaps."""

from ...record.schema import FAILURES, NEEDS_GPU, Run
from ..document import Finding, Findings, Section
from ..wording import listed
from .collection import grouped
from .gaps import OUTCOMES, with_reason
from .standings import all_standings


def sweep_failures(run: Run) -> list[Section]:
    untimed = [entry for standings in all_standings(run) for entry in standings.untimed]
    # Those run at one point only, and the sweep's own findings open with them.
    untimed = [entry for entry in untimed if entry.row.outcome not in ("checked", "compiled")]
    if not run.machine.gpu:  # They say that too.
        untimed = [entry for entry in untimed if not entry.row.reason.startswith(NEEDS_GPU)]
    findings = []
    for alike in grouped(untimed, lambda e: (e.name, e.row.outcome, e.row.reason)).values():
        first, points = alike[0], [entry.row.case for entry in alike]
        failed = first.row.outcome in FAILURES
        everywhere = len(points) == len(run.cases) > 1
        where = "At every point" if everywhere else f"In {listed(points)}"
        text = with_reason(f"{where}, it {OUTCOMES[first.row.outcome]}", first)
        findings.append(Finding(first.name, text, alert=failed))
    if not run.complete:
        text = "The sweep did not finish, so points or rows may be missing."
        findings.append(Finding("Incomplete", text, alert=True))
    findings.sort(key=lambda finding: not finding.alert)
    return [Section("What the sweep did not time", [Findings(findings)])] if findings else []
