"""What a user would write instead: the same step in torch's operators, eager or compiled."""

from collections.abc import Callable
from functools import cache
from typing import Any

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .workload import Params


def _step(
    w1: Any, w2: Any, change1: Any, change2: Any, row: Any, target: Any, rate: float, keep: float
) -> Any:
    """Gradients by hand and updates in place, which moves fewer bytes than autograd and SGD."""
    import torch

    x = torch.nn.functional.pad(row, (1, 0), value=1.0)
    hidden = torch.nn.functional.pad(torch.sigmoid(torch.mv(w1.T, x)), (1, 0), value=1.0)
    output = torch.sigmoid(torch.dot(hidden, w2))
    delta = rate * (target - output) * output * (1 - output)
    deltas = delta * w2 * hidden * (1 - hidden)
    w1.add_(change1.addr_(x, deltas[1:], beta=keep))
    w2.add_(change2.mul_(keep).add_(delta * hidden))
    return output


@cache
def _compiled_step() -> Any:
    import torch

    return torch.compile(_step, fullgraph=True, dynamic=False)


def _train(job: Job[Params], step: Callable[..., Any]) -> dict[str, Any]:
    a, p = job.arrays, job.params
    w1, w2 = a.w1.copy_(a.start1), a.w2.copy_(a.start2).view(-1)
    change1, change2 = w1.new_zeros(w1.shape), w2.new_zeros(w2.shape)
    for _ in range(p.epochs):
        for row, target in zip(a.rows, a.targets, strict=True):
            output = step(w1, w2, change1, change2, row, target, p.rate, p.momentum)
    return {"last_output": output.view(1)}


def eager(job: Job[Params]) -> dict[str, Any]:
    return _train(job, _step)


def compiled(job: Job[Params]) -> dict[str, Any]:
    return _train(job, _compiled_step())


PEERS = (
    Peer("torch", "torch", eager, ("torch",)),
    Peer("torch-compile", "torch", compiled, ("torch",), gpu_only=True),
)
