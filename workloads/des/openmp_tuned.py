"""Bit slicing: a vector holds one bit of hundreds of blocks, and S-boxes are circuits."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from crosskernel.kit import Job, OpenMP, blocks

from .circuits import CIRCUITS
from .parts.formulas_taichi import formula
from .slicing import ADDED_TO, ENTRY, EXPANSION, key_planes
from .workload import Params

# `prefetch`: whether the next batch is fetched from memory during this one's rounds.
TUNABLE = {"prefetch": (1, 0)}
THREAD_WORK = 1 << 12  # Blocks. Fewer are enciphered before another thread could start.
kernels = OpenMP(__file__)


@dataclass(frozen=True)
class Expression:
    """C source, which Python's bitwise operators join."""

    text: str

    def __and__(self, other: "Expression") -> "Expression":
        return Expression(f"({self.text}&{other.text})")

    def __or__(self, other: "Expression") -> "Expression":
        return Expression(f"({self.text}|{other.text})")

    def __xor__(self, other: "Expression") -> "Expression":
        return Expression(f"({self.text}^{other.text})")

    def __invert__(self) -> "Expression":
        return Expression(f"~{self.text}")


def statement(table: int, *wires: int) -> str:
    return f"w[n++]={formula(table, *(Expression(f'w[{wire}]') for wire in wires)).text};"


@cache
def wired(prefetch: int) -> OpenMP:
    """The kernel, with the wiring and the circuits as macros."""
    cases = (
        f"case({box}):{''.join(statement(*g) for g in CIRCUITS[box])}break;" for box in range(8)
    )
    return kernels(
        CIRCUITS="".join(cases),
        ENTRY=",".join(map(str, ENTRY)),
        EXPANSION=",".join(map(str, EXPANSION)),
        ADDED_TO=",".join(map(str, ADDED_TO)),
        PREFETCH=prefetch,
    )


def run(job: Job[Params]) -> None:
    source, keys = job.arrays.source, key_planes(job.params).astype(np.int64)
    threads = min(job.hardware.processors, blocks(len(source), THREAD_WORK))
    wired(**job.tuning).cipher(source, job.arrays.target, keys, len(source), threads)
