"""Threads own voxels, and a tile of pairs takes three long calls: phases, sines and sums.

A tile is some voxels by some samples, few enough to stay in the cache. With a sample's weight w in
polar form, the term w·e^{it} has the real part |w|·sin(t + arg w + π/2) and the imaginary part
|w|·sin(t + arg w). So one matrix product gives both angles of every pair, one call of `sin` serves
both parts, and a product with the magnitudes |w| sums over the samples.
"""

from typing import Any

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .sums import sum_and_solve
from .workload import Params

# A tile has `tile` × min(threads, CROWD) pairs, of 8 bytes each, and at most `samples` samples.
# Small tiles stay in the cache. But threads queue for the interpreter lock between NumPy calls, so
# the more threads there are, the longer each call must last.
TUNABLE = {"tile": (65536, 16384, 32768, 131072), "samples": (512, 128, 2048)}
CROWD = 8


def tile_of(job: Job[Params]) -> int:
    return job.tuning["tile"] * min(job.hardware.processors, CROWD)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"phases": Buffer((job.hardware.processors, 2 * tile_of(job)))}


def run(job: Job[Params]) -> dict[str, Any]:
    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        # `factors` has two columns for each sample, one for each angle. Its rows are 2πk and the
        # angle's constant part, so that a point (x, y, z, 1) times a column is the whole angle.
        weights = (phi.view(np.complex64).conj() * values.view(np.complex64))[:, 0]
        factors = np.empty((4, 2, len(k)), np.float32)
        factors[:3], factors[3] = 2 * np.pi * k.T[:, None], np.angle(weights)
        factors[3, 0] += np.pi / 2
        parts = blocks(len(k), min(job.tuning["samples"], tile_of(job)))
        by_part = [part.reshape(4, -1) for part in np.array_split(factors, parts, axis=2)]
        magnitudes = np.array_split(np.abs(weights), parts)
        height = tile_of(job) // len(magnitudes[0])

        def share(thread: int, start: int, end: int) -> None:
            for top in range(first + start, first + end, height):
                rows = slice(top, min(top + height, first + end))
                points = np.ones((rows.stop - top, 4), np.float32)
                points[:, :3], totals = voxels[rows], np.empty((parts, 2 * len(points)), np.float32)
                for part, magnitude, total in zip(by_part, magnitudes, totals, strict=True):
                    phases = job.arrays.phases[thread, : len(total) * len(magnitude)]
                    np.matmul(points, part, out=phases.reshape(len(points), -1))
                    np.sin(phases, out=phases)
                    np.matmul(phases.reshape(len(total), -1), magnitude, out=total)
                sums[rows] += totals.sum(axis=0).reshape(-1, 2)

        parallel_for(stop - first, share, job.hardware.processors)

    return sum_and_solve(job, add)
