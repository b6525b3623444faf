"""The GPU labels the points and the host recomputes the centres, with copies in every pass.

This is the division of labour in Che et al. (2008), whose GPU had no floating-point atomics.
"""

from typing import Any

import numpy as np
from scipy.sparse import csc_array

from crosskernel.kit import Buffer, Job, Kernels, Unavailable

from .parts.labels_cuda import passes
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    if job.stream or job.ranks > 1:
        raise Unavailable("it needs all the labels at once, so is neither streamed nor spread")
    return {}


def run(job: Job[Params]) -> dict[str, Any]:
    a, (k, d) = job.arrays, job.shapes["start"]
    host_points = job.host_inputs["points"].astype(np.float64)
    centres, rows = job.host_inputs["start"].copy(), len(host_points)

    def update() -> None:
        labels = job.fetch(a.labels, "int32")
        sizes = np.bincount(labels, minlength=k).astype(np.int32)
        sums = csc_array((np.ones(rows), labels, np.arange(rows + 1)), (k, rows)) @ host_points
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
        a.chosen_by, a.centres, a.sizes = a.centres, job.send(centres), job.send(sizes)

    a.centres, a.inertia = job.send(centres), job.send(np.zeros(1))
    a.changed = job.send(np.zeros(1, np.int32))
    results = passes(job, kernels(D=d), lambda points, labels: None, update)
    return results | {
        name: getattr(a, name) for name in ("centres", "chosen_by", "sizes", "inertia")
    }
