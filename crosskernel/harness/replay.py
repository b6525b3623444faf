"""Handing a worker's samples to pytest-benchmark, through a timer of our own."""

import io
import sys
from typing import Any

from ..record.schema import PEER, Row, Run

_now_s = 0.0


def replayed_clock() -> float:
    return _now_s


def replay(row: Row, run: Run, benchmark: Any) -> None:
    """Only a row that was right, and ran whole, enters the table and the JSON."""
    if row.total is None or row.compute is None or row.extrapolated:
        benchmark.disabled = True
        benchmark(lambda: None)  # An unused fixture draws a warning.
        return
    samples = iter(row.total.samples_s)

    def advance() -> None:
        global _now_s
        _now_s += next(samples, 0.0)

    (case,) = (c for c in run.cases if (c.workload, c.name) == (row.workload, row.case))
    benchmark.group = f"{row.workload} {row.case}" + " (peers)" * (row.backend == PEER)
    benchmark.extra_info.update(
        workload=row.workload,
        case=row.case,
        shape=case.shape,
        input_sha256=case.input_sha256,
        backend=row.backend,
        variant=row.variant,
        device=row.device,
        memory=row.memory,
        compute_s=row.compute.median_s,
        kernel_s=row.kernel_s,
    )
    benchmark.pedantic(advance, rounds=len(row.total.samples_s), iterations=1)


class TerminalText(io.TextIOWrapper):
    """Collects text for pytest's terminal, in the characters that its output can encode.

    Otherwise pytest escapes the whole text, line breaks too, as in a pipe on Windows.
    """

    def __init__(self) -> None:
        super().__init__(io.BytesIO(), sys.stdout.encoding, "replace", newline="")

    def getvalue(self) -> str:
        self.seek(0)
        return self.read()
