"""One loop, shared among the threads."""

from pathlib import Path

from crosskernel.kit import Job, OpenMP, dtypes

from .workload import Params

kernels, halves = OpenMP(__file__), OpenMP(str(Path(__file__).parent / "parts/halves.c"))


def unused_files(job: Job[Params]) -> list[str]:
    return ["openmp_simple.c" if job.dtypes["c"] in dtypes.HALVES else "parts/halves.c"]


def run(job: Job[Params]) -> None:
    arrays, dtype = (job.arrays.a, job.arrays.b, job.arrays.c), job.dtypes["c"]
    if dtype in dtypes.HALVES:
        getattr(halves, f"add_{dtype}")(*(x.view("uint16") for x in arrays), len(arrays[0]))
    else:
        kernels(T=dtypes.to_c(dtype)).add(*arrays, len(arrays[0]))
