"""One sweep a step, fusing the update with the next row's sums, and many sweeps in one launch."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .parts.output_triton import output_layer
from .sweeps import schedule, scratch
from .workload import Params

__all__ = ["run", "scratch"]

TUNABLE = {"warps": (4, 8, 16)}
RESIDENT_WARPS, REGISTERS = 32, 64  # Together they fill a multiprocessor's registers.
# Weights to a thread. With 16 units, a tile then has fewer rows than its program has threads, and
# Triton loads x where it is used. With twice as many, tiles pass through shared memory.
CELLS = 8


@triton.jit
def begin(start2, w2, change2, sums, deltas, progress, H: tl.constexpr, BLOCK: tl.constexpr):
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(w2 + j, tl.load(start2 + j, mask=j <= H, other=0.0), mask=j <= H)
    tl.store(change2 + j, 0.0, mask=j <= H)
    tl.store(sums + j, 0.0, mask=j < H)
    tl.store(deltas + j, 0.0, mask=j < H)
    tl.store(progress + j, 0, mask=j < 2)


@triton.jit
def sweep(
    last_row,
    row,
    start1,
    w1,
    change1,
    deltas,
    momentum,
    step,
    steps,
    j,
    n,
    turns,
    H: tl.constexpr,
    ROWS: tl.constexpr,
    UNITS: tl.constexpr,
):
    # A program takes tiles of w1 in turn. It applies the last step's update and, with the new
    # weights still in registers, multiplies this step's row by them. Threads meet only at the end.
    source = w1 if step > 1 else start1
    delta = tl.load(deltas + j, mask=j < H, other=0.0)
    products = tl.full((ROWS, UNITS), 0.0, tl.float32)
    # Whole tiles, since some versions of the interpreter cannot broadcast a scalar comparison.
    now = tl.full((ROWS, UNITS), step, tl.int32)
    turn = 0
    while turn < turns:
        # Odd sweeps run backwards, and so each starts on the weights that are still in cache.
        band = tl.where(step % 2 == 1, turns - 1 - turn, turn)
        i = (band * tl.num_programs(0) + tl.program_id(0)) * ROWS + tl.arange(0, ROWS)[:, None]
        at, inside, is_input = i * H + j, (i <= n) & (j < H), (i > 0) & (i <= n)
        weights = tl.load(source + at, mask=inside, other=0.0)
        changes = tl.load(change1 + at, mask=inside & (now > 1), other=0.0)
        last_x = tl.load(last_row + i - 1, mask=is_input, other=1.0)
        x = tl.load(row + i - 1, mask=is_input, other=1.0)
        changes = last_x * delta + momentum * changes
        weights += changes
        products += tl.where(inside, x * weights, 0.0)
        tl.store(w1 + at, weights, mask=inside & (now > 0))
        tl.store(change1 + at, changes, mask=inside & (now > 0) & (now < steps))
        turn += 1
    return tl.sum(products, 0)


@triton.jit(do_not_specialize=["count", "n", "turns", "first", "last", "steps"])
def train(
    rows,
    targets,
    start1,
    w1,
    w2,
    last_output,
    change1,
    change2,
    sums,
    deltas,
    progress,
    rate,
    momentum,
    count,
    n,
    turns,
    first,
    last,
    steps,
    H: tl.constexpr,
    ROWS: tl.constexpr,
    UNITS: tl.constexpr,
):
    # Sweeps first to last. The program that ends one last computes the output layer, and the
    # others wait for it if another follows.
    programs = tl.num_programs(0) * tl.num_programs(1)
    j = tl.program_id(1) * UNITS + tl.arange(0, UNITS)
    step = first
    while step <= last:
        last_row, row = tl.maximum(step - 1, 0) % count, tl.minimum(step, steps - 1) % count
        share = sweep(
            rows + last_row * n,
            rows + row * n,
            start1,
            w1,
            change1,
            deltas,
            momentum,
            step,
            steps,
            j,
            n,
            turns,
            H,
            ROWS,
            UNITS,
        )
        if step < steps:
            tl.atomic_add(sums + j, share, mask=j < H, sem="relaxed")
            tl.debug_barrier()  # One thread arrives for all, so it must come after them.
            if tl.atomic_add(progress, 1, sem="acq_rel") == programs - 1:
                output_layer(
                    targets + row, sums, deltas, w2, change2, last_output, rate, momentum, H, 128
                )
                tl.store(progress, 0)
                tl.debug_barrier()
                tl.atomic_xchg(progress + 1, step + 1, sem="release")
        if step < last:
            while tl.atomic_add(progress + 1, 0, sem="acquire") <= step:
                pass
        step += 1


def run(job: Job[Params]) -> None:
    a, p, warps = job.arrays, job.params, job.tuning["warps"]
    (count, n), h = job.shapes["rows"], p.hidden
    units = min(triton.next_power_of_2(h), 128)
    rows = 32 * warps * CELLS // units
    # The interpreter runs one program at a time, so there none may wait for another.
    plan = schedule(job, rows, units, RESIDENT_WARPS // warps if a.w1.is_cuda else 0)
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.sums, a.deltas, a.progress
    begin[(blocks(h + 1, 128),)](a.start2, a.w2, a.change2, a.sums, a.deltas, a.progress, h, 128)
    for sweeps in plan.launches():
        train[plan.grid](
            a.rows,
            a.targets,
            a.start1,
            *layers,
            p.rate,
            p.momentum,
            count,
            n,
            plan.turns,
            *sweeps,
            h,
            rows,
            units,
            num_warps=warps,
            maxnreg=REGISTERS,
            launch_cooperative_grid=plan.together > 1,
        )
