"""Plain array code on one thread, in blocks of voxels so that the phases fit in memory."""

from typing import Any

import numpy as np

from crosskernel.kit import Job

from .sums import sum_and_solve
from .workload import Params

PAIRS = 1 << 20  # Of a sample and a voxel, in one block.


def add(
    k: np.ndarray,
    phi: np.ndarray,
    values: np.ndarray,
    voxels: np.ndarray,
    sums: np.ndarray,
    first: int,
    stop: int,
) -> None:
    weights = phi.view(np.complex64).conj() * values.view(np.complex64)
    plain, turned = weights.view(np.float32), (1j * weights).view(np.float32)
    radians, block = 2 * np.pi * k.T, max(1, PAIRS // len(k))
    for start in range(first, stop, block):
        rows = slice(start, min(start + block, stop))
        phases = voxels[rows] @ radians
        # NumPy's float32 sine and cosine use vector instructions; its complex exp does not.
        sums[rows] += np.cos(phases) @ plain + np.sin(phases) @ turned


def run(job: Job[Params]) -> dict[str, Any]:
    return sum_and_solve(job, add)
