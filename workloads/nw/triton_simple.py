"""A launch for each anti-diagonal, with a program per run of its cells."""

from collections.abc import Mapping

import numpy as np
import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .diagonals import buffers, spans
from .parts.interpreter_triton import require_few_steps
from .tracing import trace
from .workload import Params

TUNABLE = {"block": (256, 128, 512, 1024)}


@triton.jit(do_not_specialize=["count", "gap", "number", "span"])
def fill(
    residues,
    pairs,
    matrix,
    older,
    last,
    new,
    scores,
    moves,
    count,
    gap,
    number,
    span,
    LETTERS: tl.constexpr,
    TRACEBACK: tl.constexpr,
    BLOCK: tl.constexpr,
):
    # An element per cell of one anti-diagonal, with `span` of them for each pair. Its three
    # neighbours are on the two anti-diagonals before, which earlier launches finished.
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    pair = i // span
    p = pairs + 5 * tl.minimum(pair, count - 1)
    first, rows, second, cols = tl.load(p), tl.load(p + 1), tl.load(p + 2), tl.load(p + 3)
    row = tl.maximum(number - cols, 0) + i % span
    col, at = number - row, first + pair + row
    inside = (pair < count) & (row <= rows) & (col >= 0)
    inner = inside & (row > 0) & (col > 0)
    letter = tl.load(residues + first + row - 1, mask=inner, other=0).to(tl.int32)
    other = tl.load(residues + second + col - 1, mask=inner, other=0)
    score = tl.load(matrix + letter * LETTERS + other)
    diagonal = tl.load(older + at - 1, mask=inner, other=0) + score
    west = tl.load(last + at, mask=inner, other=0) - gap
    north = tl.load(last + at - 1, mask=inner, other=0) - gap
    best = tl.where(inner, tl.maximum(diagonal, tl.maximum(west, north)), -gap * number)
    tl.store(new + at, best, mask=inside)
    tl.store(scores + pair, best, mask=inside & (row == rows) & (col == cols))
    if TRACEBACK:
        move = tl.where(best == diagonal, 0, tl.where(best == west, 1, 2))
        cell = tl.load(p + 4) + (row - 1) * ((cols + 15) & -16) + col - 1
        tl.store(moves + cell, move, mask=inner)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    cells = job.shapes["pairs"][0] * np.array(spans(job))
    require_few_steps(int(np.ceil(cells / job.tuning["block"]).sum()))
    return buffers(job)


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, block, gap = job.arrays, job.tuning["block"], job.params.gap
    (older, last, new), count = a.diagonals, len(a.pairs)
    inputs = a.residues, a.pairs, a.matrix
    constants = len(a.matrix), job.params.traceback, block
    with job.stage("fill"):
        for number, span in enumerate(spans(job)):
            fill[(blocks(count * span, block),)](
                *inputs, older, last, new, a.scores, a.moves, count, gap, number, span, *constants
            )
            older, last, new = last, new, older
    return trace(job)
