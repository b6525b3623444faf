"""One sweep a step, fusing the update with the next row's sums; one launch for many sweeps while
the weights fit in cache."""

import math

from crosskernel.backends.cuda import Kernels
from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .sweeps import schedule
from .workload import Params

# `unroll` is bounded by registers. More `tiles` to a block mean fewer atomics but a longer tail.
TUNABLE = {
    "threads": (256, 128, 512),
    "unroll": (4, 1, 2, 8),
    "tiles": (4, 1, 2, 8, 16, 32),
    "turn": (1, 0),
    "resident": (2, 1, 0),
}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
        "progress": Buffer((2,), "int32"),
    }


def run(job: Job[Params]) -> None:
    a, p, threads, unroll = job.arrays, job.params, job.tuning["threads"], job.tuning["unroll"]
    (count, n), h = job.shapes["rows"], p.hidden
    width = math.gcd(h, 4)  # The widest load that stays aligned in every row.
    lanes = min(h // width, threads)
    plan = schedule(job, threads // lanes * unroll, lanes * width, job.tuning["resident"])
    built = kernels(
        H=h, WIDTH=width, LANES=lanes, THREADS=threads, UNROLL=unroll, TURN=job.tuning["turn"]
    )
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.sums, a.deltas, a.progress
    built.begin[blocks(h + 1, threads), threads](
        a.start2, a.w2, a.change2, a.sums, a.deltas, a.progress
    )
    for sweeps in plan.launches():
        built.train[plan.grid, threads](
            a.rows, a.targets, a.start1, *layers, p.rate, p.momentum, count, n, plan.slab, *sweeps
        )
