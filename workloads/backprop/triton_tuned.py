"""One sweep a step, fusing the update with the next row's sums, and many sweeps in one launch.

The simple kernels read w1 twice a step: for the hidden units' sums, and to update it. Here one pass
over w1, called a sweep, does both. Sweep s applies the update of step s − 1 and, while the new
weights are still in registers, multiplies them by the row of step s. So each weight and each
previous change is read and written once a step.

One launch runs many sweeps. The last program to finish a sweep computes the output layer, and the
others wait for it in a spin loop, which costs less than another launch. progress[0] counts the
programs that have finished this sweep, and progress[1] the steps whose deltas are ready.
"""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .parts.output_triton import output_layer
from .sweeps import schedule, scratch
from .workload import Params

__all__ = ["run", "scratch"]

TUNABLE = {"warps": (4, 8, 16)}
# Warps that must fit on a multiprocessor at once, and the registers that this leaves a thread.
RESIDENT_WARPS, REGISTERS = 32, 64
# Weights of a tile that each thread holds. With 8, and 16 hidden units, a tile has fewer rows than
# its program has threads, and Triton loads x straight into the threads that use it. With 16, it
# would pass tiles through shared memory.
CELLS = 8


@triton.jit
def begin(start2, w2, change2, sums, deltas, progress, H: tl.constexpr, BLOCK: tl.constexpr):
    # Resets the output layer and the counters. w1 needs no reset: the first sweeps read start1.
    j = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(w2 + j, tl.load(start2 + j, mask=j <= H, other=0.0), mask=j <= H)
    tl.store(change2 + j, 0.0, mask=j <= H)
    tl.store(sums + j, 0.0, mask=j < H)
    tl.store(deltas + j, 0.0, mask=j < H)
    tl.store(progress + j, 0, mask=j < 2)


@triton.jit
def sweep(
    previous_row,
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
    # One program's part of a sweep. Returns its partial sums for the units j. It takes `turns`
    # tiles of ROWS × UNITS weights, one after another. Products accumulate element by element, so
    # its threads exchange nothing until the sum at the end.
    #
    # Sweep 0 has no update to apply and stores nothing, so sweeps 0 and 1 read the starting
    # weights, and take the previous changes as 0.
    source = w1 if step > 1 else start1
    delta = tl.load(deltas + j, mask=j < H, other=0.0)
    products = tl.full((ROWS, UNITS), 0.0, tl.float32)
    # `step` as a whole tile, for the masks: some versions of Triton's interpreter cannot broadcast
    # a comparison of scalars.
    now = tl.full((ROWS, UNITS), step, tl.int32)
    turn = 0
    while turn < turns:
        # Odd sweeps run backwards, so that each sweep starts on the weights that the previous one
        # has just left in the L2 cache.
        band = tl.where(step % 2 == 1, turns - 1 - turn, turn)
        i = (band * tl.num_programs(0) + tl.program_id(0)) * ROWS + tl.arange(0, ROWS)[:, None]
        at, inside, is_input = i * H + j, (i <= n) & (j < H), (i > 0) & (i <= n)
        weights = tl.load(source + at, mask=inside, other=0.0)
        changes = tl.load(change1 + at, mask=inside & (now > 1), other=0.0)
        previous_x = tl.load(previous_row + i - 1, mask=is_input, other=1.0)
        x = tl.load(row + i - 1, mask=is_input, other=1.0)
        # Apply the previous step's update, and add this step's products to the sums.
        changes = previous_x * delta + momentum * changes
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
    # Runs the sweeps from `first` to `last`, inclusive. Programs wait for each other between
    # sweeps, which would deadlock unless all were running at once, so the host sizes the grid to
    # fit.
    programs = tl.num_programs(0) * tl.num_programs(1)
    j = tl.program_id(1) * UNITS + tl.arange(0, UNITS)
    step = first
    while step <= last:
        previous_row, row = tl.maximum(step - 1, 0) % count, tl.minimum(step, steps - 1) % count
        partial = sweep(
            rows + previous_row * n,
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
        # The final sweep only applies the final update.
        if step < steps:
            tl.atomic_add(sums + j, partial, mask=j < H, sem="relaxed")
            # Count this program as finished. One thread does that for all, so the barrier makes it
            # wait for the others' sums.
            tl.debug_barrier()
            if tl.atomic_add(progress, 1, sem="acq_rel") == programs - 1:
                output_layer(
                    targets + row, sums, deltas, w2, change2, last_output, rate, momentum, H, 128
                )
                # Reset the count, and tell the waiting programs that the deltas are ready.
                tl.store(progress, 0)
                tl.debug_barrier()
                tl.atomic_xchg(progress + 1, step + 1, sem="release")
        # Spin until the deltas are ready. Adding 0 is a load with acquire ordering.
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
            launch_cooperative_grid=plan.sweeps_per_launch > 1,
        )
