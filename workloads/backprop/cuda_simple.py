"""Three kernels a step: sums by atomics, the output layer, and a thread per weight."""

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024), "run": (128, 32, 512)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
    }


def run(job: Job[Params]) -> None:
    a, p, block, run = job.arrays, job.params, job.tuning["block"], job.tuning["run"]
    (count, n), h = job.shapes["rows"], p.hidden
    per_weight, per_run = blocks((n + 1) * h, block), blocks(blocks(n + 1, run) * h, block)
    kernels.begin[per_weight, block](a.start1, a.w1, a.change1, (n + 1) * h)
    kernels.begin[blocks(h + 1, block), block](a.start2, a.w2, a.change2, h + 1)
    kernels.clear[blocks(h, block), block](a.sums, h)
    for step in range(count * p.epochs):
        row, target = a.rows[step % count], a.targets[step % count :]
        kernels.forward[per_run, block](row, a.w1, a.sums, n, h, run)
        kernels.output_layer[1, 1](
            target, a.sums, a.deltas, a.w2, a.change2, a.last_output, p.rate, p.momentum, h
        )
        kernels.update[per_weight, block](row, a.deltas, a.w1, a.change1, p.momentum, n, h)
