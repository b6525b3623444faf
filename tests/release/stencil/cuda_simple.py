"""A thread per cell, and a launch per iteration."""

from crosskernel import kit

from .turns import scratch, turns

__all__ = ["run", "scratch"]

TUNABLE = {"block": (256, 128, 512, 1024)}  # What `crosskernel tune` searches, the default first.
kernels = kit.Kernels(__file__)  # Those of cuda_simple.cu.


def run(job: kit.Job) -> None:
    (rows, columns), block = job.shapes["x"], job.tuning["block"]
    step = kernels.step[kit.blocks(rows * columns, block), block]
    for source, target in turns(job):
        step(source, target, rows, columns, job.params.rate)
