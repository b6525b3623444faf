"""One sweep a step, fusing the update with the next row's sums, and many sweeps in one launch."""

import math

from crosskernel.kit import Job, Kernels, blocks

from .sweeps import schedule, scratch
from .workload import Params

__all__ = ["run", "scratch"]

# Threads in a block, and rows that each loads before it uses any. Together they set how many bytes
# are being loaded at once, which the number of registers limits.
TUNABLE = {"threads": (512, 128, 256), "unroll": (2, 1, 4, 8)}
# Blocks that are sure to fit on a multiprocessor, by the kernel's launch bounds.
RESIDENT = 2
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    a, p, threads, unroll = job.arrays, job.params, job.tuning["threads"], job.tuning["unroll"]
    (count, n), h = job.shapes["rows"], p.hidden
    width = math.gcd(h, 4)  # The widest load that stays aligned in every row.
    lanes = min(h // width, threads)
    plan = schedule(job, threads // lanes * unroll, lanes * width, RESIDENT)
    built = kernels(H=h, WIDTH=width, LANES=lanes, THREADS=threads, UNROLL=unroll)
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.sums, a.deltas, a.progress
    built.begin[blocks(h + 1, threads), threads](
        a.start2, a.w2, a.change2, a.sums, a.deltas, a.progress
    )
    for sweeps in plan.launches():
        built.train[plan.grid, threads](
            a.rows, a.targets, a.start1, *layers, p.rate, p.momentum, count, n, plan.turns, *sweeps
        )
