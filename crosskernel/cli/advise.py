"""`crosskernel advise`: which backend to write new code in, and the evidence for it."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from ..report.wording import EXTRAPOLATED, counted, marked, printable, seconds, times
from ..system.errors import InputError
from ..system.memory import format_bytes, parse_bytes
from .benchmarking import say
from .printing import plain_console, table

_LIKE = (
    "A similar workload, a folder, or a pattern: map, stencil, reduction, tiled-product, "
    "wavefront or bit-manipulation."
)
_SIZE = "Of your input, such as 200MB. By default, the largest that was measured."
_STEPS = "Passes or iterations between upload and download. By default, the workload's own."
_FROM = "A run to take the evidence from. May be repeated. By default, those in results/."


def advise(
    like: Annotated[str, typer.Argument(metavar="WORKLOAD|PATTERN", help=_LIKE)],
    size: Annotated[str | None, typer.Option(metavar="BYTES", help=_SIZE)] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help=_STEPS)] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="It must also run without a GPU.")
    ] = False,
    max_lines: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most code that you would write.")
    ] = None,
    case: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The workload's case that is most like yours."),
    ] = None,
    given: Annotated[list[Path] | None, typer.Option("--from", metavar="RUN", help=_FROM)] = None,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Use the recorded GPU runs, not your own.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Recommend a backend for new code, from measured rows."""
    from ..harness.planning.machine import describe_machine
    from ..harness.studies import advice_source
    from ..report.analysis.advice.answer import Question, answer

    if given and recorded:
        raise InputError("--from and --recorded each choose the evidence; give one of them")
    input_bytes = None if size is None else parse_bytes("--size", size)
    (workload, cases), here = advice_source.find_like(like, case), describe_machine()
    found = advice_source.find_evidence(workload, cases, given or (), recorded, here, say)
    test = advice_source.portability(workload) if portable else None
    command = advice_source.measure_command(workload, found.case)
    advice = answer(found, Question(input_bytes, steps, test, max_lines, here, command))
    if as_json:
        print(json.dumps(advice))
    else:
        _print(advice, plain_console())


def _print(advice: dict[str, Any], console: Console) -> None:
    def show(text: str) -> None:
        console.print(printable(text))

    step = advice["step_name"]
    steps = counted(advice["steps"], step, f"{step}es" if step.endswith("s") else "")
    show(
        f"For code like {advice['workload']} ({advice['case']}), on "
        f"{format_bytes(advice['input_bytes'])} of input, with {steps} between transfers:"
    )
    show("")
    for text in (advice["summary"], *advice["notes"]):
        show(text)
    timed = advice["choice"]["total_s"] is not None
    expected = {"total_s": "With transfers", "compute_s": "Without"} if timed else {}
    lines = [
        (
            f"{row['name']} ({row['device'].upper()})",
            *(marked(seconds(row[key]), row["from_a_fraction"]) for key in expected),
            marked(times(row["relative_time"]), row["from_a_fraction"]),
            str(row["lines"] or "library") + "*" * bool(row.get("intrinsics")),
        )
        for row in (*advice["ranking"], *filter(None, [advice["library"]]))
    ]
    console.print(table(("Expected", *expected.values(), "Relative time", "Lines"), lines))
    for limits in advice["limits"].values():
        show(f"- {' '.join(limits)}")
    evidence = advice["evidence"]
    kind = "your own run" if evidence["source"] == "local" else "a recorded run"
    show("")
    show(f"This rests on {kind} of {evidence['started'][:10]}, on {evidence['hardware']}:")
    lines = [
        (
            f"{row['name']}, {row['case']}",
            format_bytes(row["input_bytes"]),
            *(
                marked(seconds(row[key]), row["from_a_fraction"])
                for key in ("total_s", "compute_s")
            ),
        )
        for row in evidence["rows"]
    ]
    console.print(table(("Measured", "Input", "With transfers", "Without"), lines))
    if any(row["from_a_fraction"] for row in (*advice["ranking"], *evidence["rows"])):
        show(f"{EXTRAPOLATED} marks a row that was measured on a fraction of the work.")
    if advice["extrapolated"] or evidence["source"] == "recorded":
        show(f"To measure it here: {advice['measure_command']}")
