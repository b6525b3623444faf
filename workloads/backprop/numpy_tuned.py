"""Threads share the weights. Each updates a block and, while that is in cache, multiplies the
next row by it."""

from functools import partial

import numpy as np

from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer
from crosskernel.core.threads import parallel_for

from .output_numpy import output_layer
from .workload import Params

# Weights in a block. Three blocks should fit a core's cache, yet each call must outlast the
# handing over of the interpreter lock.
TUNABLE = {"block": (131072, 32768, 65536, 262144, 524288)}


def plan(job: Job[Params]) -> tuple[int, int]:
    """The inputs in a block, and the threads that have a whole block to work on."""
    n = job.shapes["rows"][1]
    height = min(n, blocks(job.tuning["block"], job.params.hidden))
    return height, min(job.hardware.processors, n // height)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    height, threads = plan(job)
    return {
        "change1": Buffer(job.shapes["w1"]),
        "pushes": Buffer((threads, height, job.params.hidden)),
    }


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
            x, change = a.rows[(step - 1) % count, inputs, None], a.change1[1:][inputs]
            # As a matrix product: broadcasting would start a new inner loop for every input.
            push = np.dot(x, deltas[None], out=a.pushes[thread, : len(x)] if step > 1 else change)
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
