"""Threads own voxels, and a tile of pairs takes three long calls: phases, sines and sums."""

from typing import Any

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .sums import sum_and_solve
from .workload import Params

# A tile's pairs, of 8 bytes, for each thread up to CROWD. Large tiles leave the cache, but the more
# threads there are, the longer each call must be to outweigh their queue for the interpreter lock.
TUNABLE = {"tile": (65536, 16384, 32768, 131072), "samples": (512, 128, 2048)}
CROWD = 8


def tile_of(job: Job[Params]) -> int:
    return job.tuning["tile"] * min(job.hardware.processors, CROWD)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"phases": Buffer((job.hardware.processors, 2 * tile_of(job)))}


def run(job: Job[Params]) -> dict[str, Any]:
    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        # w·e^{it} is |w|·(sin(t + arg w + π/2), sin(t + arg w)). With a fourth coordinate of 1, one
        # product gives both angles, and another sums both sines.
        weights = (phi.view(np.complex64).conj() * values.view(np.complex64))[:, 0]
        factors = np.empty((4, 2, len(k)), np.float32)
        factors[:3], factors[3] = 2 * np.pi * k.T[:, None], np.angle(weights)
        factors[3, 0] += np.pi / 2
        parts = blocks(len(k), min(job.tuning["samples"], tile_of(job)))
        by_part = [part.reshape(4, -1) for part in np.array_split(factors, parts, axis=2)]
        sizes = np.array_split(np.abs(weights), parts)
        height = tile_of(job) // len(sizes[0])

        def share(thread: int, start: int, end: int) -> None:
            for top in range(first + start, first + end, height):
                rows = slice(top, min(top + height, first + end))
                points = np.ones((rows.stop - top, 4), np.float32)
                points[:, :3], totals = voxels[rows], np.empty((parts, 2 * len(points)), np.float32)
                for part, size, total in zip(by_part, sizes, totals, strict=True):
                    phases = job.arrays.phases[thread, : len(total) * len(size)]
                    np.matmul(points, part, out=phases.reshape(len(points), -1))
                    np.sin(phases, out=phases)
                    np.matmul(phases.reshape(len(total), -1), size, out=total)
                sums[rows] += totals.sum(axis=0).reshape(-1, 2)

        parallel_for(stop - first, share, job.hardware.processors)

    return sum_and_solve(job, add)
