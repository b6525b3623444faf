"""Three kernels a step: sums by atomics, the output layer, and a program per tile of weights."""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks

from .parts.output_triton import output_layer
from .workload import Params

TUNABLE = {"tile": (4096, 1024, 2048, 8192)}


@triton.jit
def begin(start, weights, changes, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(weights + i, tl.load(start + i, mask=i < count, other=0.0), mask=i < count)
    tl.store(changes + i, 0.0, mask=i < count)


@triton.jit
def clear(sums, count, BLOCK: tl.constexpr):
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(sums + j, 0.0, mask=j < count)


@triton.jit
def forward(row, w1, sums, n, h, ROWS: tl.constexpr, UNITS: tl.constexpr):
    # A program owns a tile of w1, sums down its columns, and needs one atomic for each.
    # Row 0 is the bias, whose input is 1.
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(1) * UNITS + tl.arange(0, UNITS)
    x = tl.load(row + i - 1, mask=(i > 0) & (i <= n), other=1.0)
    weights = tl.load(w1 + i * h + j, mask=(i <= n) & (j < h), other=0.0)
    tl.atomic_add(sums + j, tl.sum(x * weights, 0), mask=j < h, sem="relaxed")


@triton.jit
def update(row, deltas, w1, change1, momentum, n, h, ROWS: tl.constexpr, UNITS: tl.constexpr):
    # A program owns the same tile, and moves each weight by its input times its unit's delta.
    i = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(1) * UNITS + tl.arange(0, UNITS)
    at, inside = i * h + j, (i <= n) & (j < h)
    x = tl.load(row + i - 1, mask=(i > 0) & (i <= n), other=1.0)
    change = x * tl.load(deltas + j, mask=j < h, other=0.0)
    change += momentum * tl.load(change1 + at, mask=inside, other=0.0)
    tl.store(w1 + at, tl.load(w1 + at, mask=inside, other=0.0) + change, mask=inside)
    tl.store(change1 + at, change, mask=inside)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
    }


def run(job: Job[Params]) -> None:
    a, p, tile = job.arrays, job.params, job.tuning["tile"]
    (count, n), h = job.shapes["rows"], p.hidden
    units = min(triton.next_power_of_2(h), 128)
    rows = tile // units
    grid = blocks(n + 1, rows), blocks(h, units)
    begin[(blocks((n + 1) * h, tile),)](a.start1, a.w1, a.change1, (n + 1) * h, tile)
    begin[(blocks(h + 1, tile),)](a.start2, a.w2, a.change2, h + 1, tile)
    clear[(blocks(h, tile),)](a.sums, h, tile)
    for step in range(count * p.epochs):
        row, target = a.rows[step % count], a.targets[step % count]
        forward[grid](row, a.w1, a.sums, n, h, rows, units)
        output_layer[(1,)](
            target, a.sums, a.deltas, a.w2, a.change2, a.last_output, p.rate, p.momentum, h, 128
        )
        update[grid](row, a.deltas, a.w1, a.change1, p.momentum, n, h, rows, units)
