"""A thread per run of rows in a column, with atomic sums."""

from crosskernel import kit

TUNABLE = {"run": (128, 32, 64, 256)}  # What `crosskernel tune` searches, the default first.
BLOCK = 256
kernels = kit.Kernels(__file__)  # Those of cuda_simple.cu.


def run(job: kit.Job) -> None:
    sums, columns, length = job.arrays.sums, job.shapes["x"][1], job.tuning["run"]
    kernels.clear[kit.blocks(columns, BLOCK), BLOCK](sums, columns)
    for (x,) in job.chunks(job.arrays.x):
        threads = kit.blocks(len(x), length) * columns
        kernels.reduce[kit.blocks(threads, BLOCK), BLOCK](x, sums, len(x), columns, length)
    job.merge(sums)
