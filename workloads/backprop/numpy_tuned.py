"""Threads share the rows of w1, and each updates a block and multiplies it while it is in cache.

The simple variant goes through all of w1 for each array operation of a step. Here one pass, called
a sweep, does them all, a block at a time. Sweep s applies the update of step s − 1, and multiplies
the new weights by the row of step s.
"""

from functools import partial

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .parts.output_numpy import output_layer
from .workload import Params

# Weights in a block. A block's weights, changes and outer product should fit in the cache together.
# But threads queue for the interpreter lock between NumPy calls, so a call must not be short.
TUNABLE = {"block": (524288, 65536, 131072, 262144, 1048576)}
# Inputs that outer() takes at a time. More would spend too long multiplying zeros.
FOLD = 4


def plan(job: Job[Params]) -> tuple[int, int]:
    """The rows of w1 in a block, and how many threads can each have at least half a block."""
    n = job.shapes["rows"][1]
    height = FOLD * blocks(job.tuning["block"], FOLD * job.params.hidden)
    threads = max(1, min(job.hardware.processors, 2 * n // height))
    return min(height, blocks(n, threads)), threads


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    height, threads = plan(job)
    return {
        "change1": Buffer(job.shapes["w1"]),
        "pushes": Buffer((threads, height, job.params.hidden)),
    }


def outer(x: np.ndarray, deltas: np.ndarray, out: np.ndarray) -> None:
    """The outer product of x and deltas, written as a matrix product so that BLAS computes it.

    x is reshaped to FOLD columns, and multiplied by a block-diagonal matrix that holds FOLD copies
    of deltas. The plain ways are slower: broadcasting starts a new, short inner loop for every
    input, and `np.dot` clears its output while it holds the interpreter lock.
    """
    whole = len(x) // FOLD * FOLD
    diagonal = np.zeros((FOLD * FOLD, len(deltas)), np.float32)
    diagonal[:: FOLD + 1] = deltas
    folded = out[:whole].reshape(-1, FOLD * len(deltas))
    np.matmul(x[:whole].reshape(-1, FOLD), diagonal.reshape(FOLD, -1), out=folded)
    if whole < len(x):
        np.multiply(x[whole:, None], deltas, out=out[whole:])


def sweep(
    job: Job[Params], step: int, deltas: np.ndarray, thread: int, start: int, stop: int
) -> np.ndarray:
    """One thread's part of a sweep, over the inputs start to stop. Returns its partial sums."""
    a, p = job.arrays, job.params
    count, height = len(a.rows), a.pushes.shape[1]
    sums = np.zeros(p.hidden)
    for first in range(start, stop, height):
        inputs = slice(first, min(first + height, stop))
        # Row 0 is the bias, which run() updates. Sweep 0 has no update to apply and stores nothing,
        # so sweeps 0 and 1 read the starting weights, and take the previous changes as 0.
        weights = (a.w1 if step > 1 else a.start1)[1:][inputs]
        if step > 0:
            change = a.change1[1:][inputs]
            product = a.pushes[thread, : len(change)] if step > 1 else change
            outer(a.rows[(step - 1) % count, inputs], deltas, product)
            if step > 1:
                change *= p.momentum
                change += product
            weights = np.add(weights, change, out=a.w1[1:][inputs])
        if step < count * p.epochs:
            sums += np.dot(a.rows[step % count, inputs], weights)
    return sums


def run(job: Job[Params]) -> None:
    a, p = job.arrays, job.params
    count, n = a.rows.shape
    threads, steps = len(a.pushes), count * p.epochs
    a.w1[0], a.w2[:], a.change1[0] = a.start1[0], a.start2, 0
    change2, deltas = np.zeros_like(a.w2), np.zeros_like(a.w1[0])
    for step in range(steps):
        partials = parallel_for(n, partial(sweep, job, step, deltas), threads)
        deltas = output_layer(job, sum(partials, a.w1[0]), a.targets[step % count], change2)
        a.change1[0] = deltas + p.momentum * a.change1[0]
        a.w1[0] += a.change1[0]
    parallel_for(n, partial(sweep, job, steps, deltas), threads)
