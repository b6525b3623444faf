"""Threads share the weights. Each updates a block and, while that is in cache, multiplies the
next row by it."""

from functools import partial

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .parts.output_numpy import output_layer
from .workload import Params

# Weights in a block. Three blocks should stay in cache, yet each call must far outlast the
# handing over of the interpreter lock.
TUNABLE = {"block": (524288, 65536, 131072, 262144, 1048576)}
FOLD = 4  # Inputs to a row of the outer product. More would multiply too many zeros.


def plan(job: Job[Params]) -> tuple[int, int]:
    """The inputs in a block, and the threads that have at least half of one to work on."""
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
    """x ⊗ deltas, as FOLD inputs at a time times a block diagonal, which BLAS computes.

    Broadcasting starts a new inner loop for every input, and `np.dot` clears its output while it
    holds the interpreter lock.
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
    """Applies the update of the step before `step`, and returns a share of this step's sums."""
    a, p = job.arrays, job.params
    count, height = len(a.rows), a.pushes.shape[1]
    sums = np.zeros(p.hidden)
    for first in range(start, stop, height):
        inputs = slice(first, min(first + height, stop))
        weights = (a.w1 if step > 1 else a.start1)[1:][inputs]
        if step > 0:
            change = a.change1[1:][inputs]
            push = a.pushes[thread, : len(change)] if step > 1 else change
            outer(a.rows[(step - 1) % count, inputs], deltas, push)
            if step > 1:
                change *= p.momentum
                change += push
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
        shares = parallel_for(n, partial(sweep, job, step, deltas), threads)
        deltas = output_layer(job, sum(shares, a.w1[0]), a.targets[step % count], change2)
        a.change1[0] = deltas + p.momentum * a.change1[0]
        a.w1[0] += a.change1[0]
    parallel_for(n, partial(sweep, job, steps, deltas), threads)
