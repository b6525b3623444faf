"""Threads share out blocks of the product, and each calls BLAS once."""

import math

import numpy as np

from crosskernel.kit import Buffer, Job, parallel_for

from .workload import Params

LEAST_TERMS = 1 << 22  # Multiply-adds for a thread. Fewer take less time than waking it.


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    """BLAS has no half types, so those are multiplied as float32."""
    halves = "" if job.dtypes["c"] == "float32" else "abc"
    return {f"wide_{name}": Buffer(job.shapes[name], "float32") for name in halves}


def grid(m: int, n: int, threads: int) -> tuple[int, int]:
    """Blocks down and across. Square ones read the least of a and b for their arithmetic."""
    divisors = [down for down in range(1, threads + 1) if threads % down == 0]
    down = min(divisors, key=lambda down: m / down + n / (threads // down))
    return down, threads // down


def run(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    m, n = c.shape
    threads = min(job.hardware.processors, math.ceil((m + 32) * b.size / LEAST_TERMS))
    down, across = grid(m, n, threads)

    def copy(source: np.ndarray, target: np.ndarray) -> np.ndarray:
        old, new = source.ravel(), target.ravel()
        parallel_for(old.size, lambda _, i, j: np.copyto(new[i:j], old[i:j], "unsafe"), threads)
        return target

    def multiply(thread: int, start: int, stop: int) -> None:
        i, j = divmod(start, across)
        rows = slice(m * i // down, m * (i + 1) // down)
        columns = slice(n * j // across, n * (j + 1) // across)
        np.matmul(a[rows], b[:, columns], out=sums[rows, columns])

    sums = c
    if c.dtype != np.float32:
        a, b, sums = copy(a, job.arrays.wide_a), copy(b, job.arrays.wide_b), job.arrays.wide_c
    parallel_for(threads, multiply, threads)
    if sums is not c:
        copy(sums, c)
