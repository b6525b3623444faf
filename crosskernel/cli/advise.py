"""`crosskernel advise`: which backend to write new code in, and the evidence for it."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from ..report.wording import (
    EXTRAPOLATED_LEGEND,
    INTRINSICS,
    INTRINSICS_LEGEND,
    counted,
    marked,
    printable,
    seconds,
    times,
)
from ..system.errors import InputError
from ..system.memory import format_bytes, parse_bytes
from .benchmarking import say
from .printing import plain_console, table

_LIKE = (
    "A similar workload, a folder, or a pattern: map, stencil, reduction, tiled-product, "
    "scan, scatter, sparse, attention, all-pairs, wavefront or bit-manipulation."
)
_SIZE = "Of your input, such as 200MB. By default, the largest that was measured."
_STEPS = "Passes or iterations between upload and download. By default, the workload's own."
_FROM = "A run to take the evidence from. May be repeated. By default, those in results/."


def advise(
    like: Annotated[str, typer.Argument(metavar="WORKLOAD|PATTERN", help=_LIKE)],
    size: Annotated[str | None, typer.Option(metavar="BYTES", help=_SIZE)] = None,
    steps: Annotated[int | None, typer.Option(min=1, metavar="N", help=_STEPS)] = None,
    dtype: Annotated[
        str | None,
        typer.Option(metavar="TYPE", help="Use only rows of this type, such as float16."),
    ] = None,
    portable: Annotated[
        bool, typer.Option("--portable", help="The same source must have been timed on a CPU.")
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
    from ..harness.studies.advice_examples import find_examples
    from ..harness.studies.advice_source import Sources
    from ..report.analysis.advice.answer import Question, answer

    if given and recorded:
        raise InputError("--from and --recorded each choose the evidence; give one of them")
    input_bytes = None if size is None else parse_bytes("--size", size)
    examples, here = find_examples(like, case, dtype), describe_machine()
    sources = Sources.open(given or (), say)
    example, evidence = sources.evidence(examples, here, recorded, portable)
    closer = examples[0] if examples[0].workload is not example.workload else None
    question = Question(
        input_bytes=input_bytes,
        steps=steps,
        portability=sources.portability(example, evidence.run, here) if portable else None,
        most_lines=max_lines,
        here=here,
        measure_command=(closer or example).measure_command,
        closer=closer.workload.name if closer else "",
    )
    advice = answer(evidence, question)
    if as_json:
        print(json.dumps(advice))
    else:
        _print(advice, plain_console())


def _print(advice: dict[str, Any], console: Console) -> None:
    def show(text: str) -> None:
        console.print(printable(text), soft_wrap=True)  # Unbroken, so that commands can be copied.

    step, evidence, closer = advice["step_name"], advice["evidence"], advice["closer_workload"]
    steps = counted(advice["steps"], step, f"{step}es" if step.endswith("s") else "")
    show(advice["summary"])
    show("")
    show(
        f"That is for code like {advice['workload']} "
        f"({', '.join(filter(None, [advice['case'], advice['dtype']]))}), on "
        f"{format_bytes(advice['input_bytes'])} of input, with {steps} between transfers:"
    )
    rows = [
        row | {"rough": row["from_a_fraction"] or row["beyond_sizes"]}
        for row in filter(None, [*advice["ranking"], advice["library"]])
        if row["notable"]
    ]
    rows.sort(key=lambda row: row["relative_time"])
    first = advice["library" if advice["verdict"] == "library" else "choice"]["relative_time"]
    timed = advice["choice"]["total_s"] is not None
    expected = {"total_s": "With transfers", "compute_s": "Without"} if timed else {}
    lines = [
        (
            f"{row['name']} ({row['device'].upper()})",
            *(marked(seconds(row[key]), row["rough"]) for key in expected),
            marked(times(row["relative_time"] / first), row["rough"]),
            str(row["lines"] or "library") + INTRINSICS * row["intrinsics"],
        )
        for row in rows
    ]
    console.print(table(("Expected", *expected.values(), "Relative time", "Lines"), lines))
    legends = {"rough": EXTRAPOLATED_LEGEND, "intrinsics": INTRINSICS_LEGEND}
    if used := [text for key, text in legends.items() if any(row[key] for row in rows)]:
        show(f"{'; '.join(used)}.")
    for text in advice["notes"]:
        show(f"- {text}")
    if advice["verdict"] != "library" and (limits := next(iter(advice["limits"].values()), ())):
        show(f"- {' '.join(limits)}")
    kind = "your own run" if evidence["source"] == "local" else "a recorded run"
    show("")
    show(f"This rests on {kind} of {evidence['started'][:10]}, on {evidence['hardware']}.")
    if closer:
        show(f"{closer} is closer to this pattern. To measure it: {advice['measure_command']}")
    elif advice["extrapolated"] or evidence["source"] == "recorded":
        show(f"To measure it here: {advice['measure_command']}")
