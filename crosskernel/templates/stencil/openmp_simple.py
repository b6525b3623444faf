"""A parallel loop over the rows, and a call per iteration."""

from crosskernel import kit

from .turns import scratch, turns

__all__ = ["run", "scratch"]

kernels = kit.OpenMP(__file__)  # The functions of openmp_simple.c.


def run(job: kit.Job) -> None:
    for source, target in turns(job):
        kernels.step(source, target, *job.shapes["x"], job.params.rate)
