"""One vectorised sweep a step, fusing the update with the next row's sums."""

from crosskernel.kit import Buffer, Job, OpenMP, blocks

from .workload import Params

TUNABLE = {
    "block": (1024, 256, 4096),  # Rows of w1. A sweep may reverse its blocks, but not their rows.
    "unroll": (4, 2, 8),
    "share": (16384, 1024, 131072),  # The least weights that repay a thread's barriers.
}
PADDING = 32  # Floats between two threads' sums: a pair of cache lines, which are fetched together.
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    n, h = job.shapes["rows"][1], job.params.hidden
    threads = min(job.hardware.processors, n, blocks(n * h, job.tuning["share"]))
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "units": Buffer((h,)),
        "sums": Buffer((threads, h + PADDING)),
        "totals": Buffer((threads, h + PADDING), "float64"),
    }


def run(job: Job[Params]) -> None:
    a, p, (count, n) = job.arrays, job.params, job.shapes["rows"]
    built = kernels(H=p.hidden, BLOCK=job.tuning["block"], UNROLL=job.tuning["unroll"])
    inputs, (threads, pitch) = (a.rows, a.targets, a.start1, a.start2), a.sums.shape
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.units, a.sums, a.totals
    built.train(*inputs, *layers, p.rate, p.momentum, count, n, count * p.epochs, pitch, threads)
