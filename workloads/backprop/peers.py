"""What a user would write instead: the same step in torch's operators, eager or compiled."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from crosskernel.kit import Job, Peer

from .workload import Params

_MOST_CAPTURED = 4096  # Steps in a CUDA graph, which holds every launch in memory.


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


def _epoch(
    step: Callable[..., Any], state: tuple[Any, ...], rows: Any, targets: Any, params: Params
) -> Any:
    """`state` is w1, w2 and their previous changes. Returns the last output."""
    for row, target in zip(rows, targets, strict=True):
        output = step(*state, row, target, params.rate, params.momentum)
    return output.view(1)


@lru_cache(maxsize=1)
def _recorded(
    count: int, n: int, params: Params, device: Any
) -> tuple[tuple[Any, ...], Callable[[], Any]]:
    """The arrays that an epoch works on, and its loop over the compiled step, as one CUDA graph.

    A graph replays fixed addresses, so each call fills these arrays afresh.
    """
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    step = torch.compile(_step, fullgraph=True, dynamic=False)
    layers = (n + 1, params.hidden), (params.hidden + 1,)
    shapes = *layers, *layers, (count, n), (count,)
    arrays = tuple(torch.zeros(shape, device=device) for shape in shapes)
    epoch = partial(_epoch, step, arrays[:4], arrays[4], arrays[5], params)
    if device.type != "cuda" or count > _MOST_CAPTURED:
        return arrays, epoch
    epoch()  # Nothing may be compiled during a capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        output = epoch()

    def replay() -> Any:
        graph.replay()
        return output

    return arrays, replay


def eager(job: Job[Params]) -> dict[str, Any]:
    a = job.arrays
    w1, w2 = a.w1.copy_(a.start1), a.w2.copy_(a.start2).view(-1)
    state = w1, w2, w1.new_zeros(w1.shape), w2.new_zeros(w2.shape)
    for _ in range(job.params.epochs):
        output = _epoch(_step, state, a.rows, a.targets, job.params)
    return {"last_output": output}


def compiled(job: Job[Params]) -> dict[str, Any]:
    a = job.arrays
    arrays, epoch = _recorded(*a.rows.shape, job.params, a.rows.device)
    w1, w2, change1, change2, rows, targets = arrays
    w1.copy_(a.start1)
    w2.copy_(a.start2.view(-1))
    change1.zero_()
    change2.zero_()
    rows.copy_(a.rows)
    targets.copy_(a.targets)
    for _ in range(job.params.epochs):
        output = epoch()
    return {"w1": w1, "w2": w2.view(-1, 1), "last_output": output}


PEERS = (
    Peer("torch", "torch", eager, ("torch",), note="Eager operators, with gradients by hand."),
    Peer(
        "torch-compile",
        "torch",
        compiled,
        ("torch",),
        gpu_only=True,
        note=f"A compiled step. An epoch of up to {_MOST_CAPTURED:,} rows is one CUDA graph.",
    ),
)
