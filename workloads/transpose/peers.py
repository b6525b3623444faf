"""What a user would call instead."""

from functools import cache
from typing import Any

from crosskernel.kit import Job, Peer

from .workload import Params

_NO_LOOP = "Its kernel has no loop, so every repeat is a launch, even with loop=kernel."


def _transpose(source: Any, target: Any) -> None:
    target.copy_(source.T)


@cache
def _compiled() -> Any:
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    return torch.compile(_transpose, dynamic=False, fullgraph=True)


def eager(job: Job[Params]) -> None:
    for _ in range(job.params.repeats):
        _transpose(job.arrays.source, job.arrays.target)


def compiled(job: Job[Params]) -> None:
    """With no CUDA graph, whose fixed addresses would cost a copy as long as the transpose."""
    for _ in range(job.params.repeats):
        _compiled()(job.arrays.source, job.arrays.target)


PEERS = (
    Peer("torch", "torch", eager, ("torch",), note=_NO_LOOP),
    Peer("torch-compile", "torch", compiled, ("torch",), gpu_only=True, note=_NO_LOOP),
)
