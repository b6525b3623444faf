"""A body in each vector lane, and the processor's estimate of a reciprocal root, corrected."""

from crosskernel.kit import Job, OpenMP

from .workload import Params

TUNABLE = {"vectors": (3, 1, 2, 4)}  # More hide more latency, until the registers run out.
kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    a, n = job.arrays, job.shapes["bodies"][0]
    compiled = kernels(VECTORS=job.tuning["vectors"])
    compiled.accelerate(a.bodies, a.accelerations, n, job.params.softening**2)
