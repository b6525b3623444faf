"""Three kernels a step: sums by atomics, the output layer, and an iteration per weight."""

import taichi as ti

from crosskernel.kit import Buffer, Job

from .workload import Params

TUNABLE = {"run": (128, 32, 512)}
Array = ti.types.ndarray()


@ti.func
def sigmoid(z):
    return 1 / (1 + ti.exp(ti.min(-z, 80)))  # Fast maths assumes that nothing overflows.


@ti.kernel
def begin(start: Array, weights: Array, changes: Array):
    for i, j in start:
        weights[i, j] = start[i, j]
        changes[i, j] = 0


@ti.kernel
def clear(sums: Array):
    for j in sums:
        sums[j] = 0


@ti.kernel
def forward(rows: Array, w1: Array, sums: Array, row: int, run: int):
    # An iteration owns one hidden unit over a run of inputs, so that atomics are few.
    # Row 0 of the weights is the bias, whose input is 1.
    n, h = rows.shape[1], sums.shape[0]
    for part, j in ti.ndrange(n // run + 1, h):
        total = 0.0
        for i in range(part * run, ti.min((part + 1) * run, n + 1)):
            x = 1.0
            if i > 0:
                x = rows[row, i - 1]
            total += x * w1[i, j]
        sums[j] += total


@ti.kernel
def output_layer(
    targets: Array,
    sums: Array,
    deltas: Array,
    w2: Array,
    change2: Array,
    last_output: Array,
    row: int,
    rate: float,
    momentum: float,
):
    # One thread is enough for a few units. deltas[j] is how far unit j's weights move per unit of
    # input.
    total = w2[0, 0]
    ti.loop_config(serialize=True)
    for j in range(sums.shape[0]):
        total += sigmoid(sums[j]) * w2[j + 1, 0]
    output = sigmoid(total)
    delta = rate * (targets[row] - output) * output * (1 - output)
    last_output[0] = output
    change2[0, 0] = delta + momentum * change2[0, 0]
    w2[0, 0] += change2[0, 0]
    ti.loop_config(serialize=True)
    for j in range(sums.shape[0]):
        hidden = sigmoid(sums[j])
        deltas[j] = delta * w2[j + 1, 0] * hidden * (1 - hidden)
        change2[j + 1, 0] = delta * hidden + momentum * change2[j + 1, 0]
        w2[j + 1, 0] += change2[j + 1, 0]
        sums[j] = 0


@ti.kernel
def update(rows: Array, deltas: Array, w1: Array, change1: Array, row: int, momentum: float):
    # An iteration owns one weight, so it needs no `+=`, which would be atomic.
    for i, j in w1:
        x = 1.0
        if i > 0:
            x = rows[row, i - 1]
        change = x * deltas[j] + momentum * change1[i, j]
        w1[i, j] = w1[i, j] + change
        change1[i, j] = change


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "change1": Buffer(job.shapes["w1"]),
        "change2": Buffer(job.shapes["w2"]),
        "sums": Buffer((job.params.hidden,)),
        "deltas": Buffer((job.params.hidden,)),
    }


def run(job: Job[Params]) -> None:
    a, p, count = job.arrays, job.params, job.shapes["rows"][0]
    begin(a.start1, a.w1, a.change1)
    begin(a.start2, a.w2, a.change2)
    clear(a.sums)
    for step in range(count * p.epochs):
        row = step % count
        forward(a.rows, a.w1, a.sums, row, job.tuning["run"])
        output_layer(
            a.targets, a.sums, a.deltas, a.w2, a.change2, a.last_output, row, p.rate, p.momentum
        )
        update(a.rows, a.deltas, a.w1, a.change1, row, p.momentum)
