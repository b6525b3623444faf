"""A warp per row."""

from crosskernel import kit

TUNABLE = {"warps": (8, 2, 4, 16)}  # What `crosskernel tune` searches, the default first.
kernels = kit.Kernels(__file__)  # Those of cuda_simple.cu.


def run(job: kit.Job) -> None:
    (rows, columns), warps = job.shapes["x"], job.tuning["warps"]
    kernels.apply[kit.blocks(rows, warps), (32, warps)](job.arrays.x, job.arrays.y, rows, columns)
