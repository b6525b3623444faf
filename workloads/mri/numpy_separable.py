"""The sum as a BLAS product of each axis' exponentials, which a regular grid allows."""

from typing import Any

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .sums import sum_and_solve
from .workload import Params, dimensions_of

OTHER_ALGORITHM = "a matrix product of each axis' exponentials, with no sine for each pair"
TUNABLE = {"samples": (256, 128, 512), "rows": (1024, 256, 4096)}  # In one product.


def waves(points: np.ndarray, k: np.ndarray) -> np.ndarray:
    phases = points @ (2 * np.pi * k.T)
    factors = np.empty(phases.shape, np.complex64)
    np.cos(phases, out=factors.real)
    np.sin(phases, out=factors.imag)
    return factors


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    dimensions_of(job)  # Refuses voxels that form no grid.
    return {}


def run(job: Job[Params]) -> dict[str, Any]:
    width, step, height = job.params.grid, job.tuning["samples"], job.tuning["rows"]

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        weights = phi.view(np.complex64).conj() * values.view(np.complex64)
        rows = voxels[first // width * width : stop : width, 1:]
        totals = np.zeros((blocks(stop, width) - first // width, width), np.complex64)

        def share(_: int, start: int, end: int) -> None:
            for m in range(0, len(k), step):
                part = k[m : m + step]
                columns = waves(voxels[:width, :1], part[:, :1]).T * weights[m : m + step]
                for top in range(start, end, height):
                    band = slice(top, min(top + height, end))
                    totals[band] += waves(rows[band], part[:, 1:]) @ columns

        parallel_for(len(rows), share, job.hardware.processors)
        sums[first:stop] += totals.view(np.float32).reshape(-1, 2)[first % width :][: stop - first]

    return sum_and_solve(job, add)
