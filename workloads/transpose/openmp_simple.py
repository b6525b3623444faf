"""Two plain loops, the outer one shared among the threads."""

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels = OpenMP(__file__)


def run(job: Job[Params]) -> None:
    # Only bits are moved, so integers stand in for every type, even those that C lacks.
    bits = f"u{job.arrays.source.itemsize}"
    source, target = job.arrays.source.view(bits), job.arrays.target.view(bits)
    for _ in range(job.params.launches):
        kernels(T=dtypes.to_c(bits)).transpose(source, target, *source.shape, job.params.turns)
