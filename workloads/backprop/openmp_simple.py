"""Three parts a step: sums by a reduction, the output layer, and a parallel loop over w1."""

from crosskernel.kit import Buffer, Job, OpenMP

from .workload import Params

kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "units": Buffer((job.params.hidden,)),
    }


def run(job: Job[Params]) -> None:
    a, p, (count, n) = job.arrays, job.params, job.shapes["rows"]
    inputs = a.rows, a.targets, a.start1, a.start2
    layers = a.w1, a.w2, a.last_output, a.change1, a.change2, a.units
    kernels.train(*inputs, *layers, p.rate, p.momentum, count, n, p.hidden, count * p.epochs)
