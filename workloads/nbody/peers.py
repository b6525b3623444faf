"""What a user would call instead: the sums by broadcasting in torch, in blocks of bodies."""

from collections.abc import Callable
from functools import cache
from typing import Any

from crosskernel.kit import Job, Peer

from .workload import Params

# Pairs held at once: 64 MiB an array, which fits a small card, or what a CPU thread keeps cached.
_GPU_PAIRS, _THREAD_PAIRS = 1 << 24, 1 << 16
_FUSED_PAIRS = 1 << 30  # In one compiled call, which stores none of them. Indices fit 32 bits.


def _accelerations(own: Any, columns: Any, softening_squared: float) -> Any:
    """An axis at a time, so that the compiler can fuse all of it into one reduction."""
    import torch

    dx, dy, dz = (columns[axis] - own[:, axis, None] for axis in range(3))
    inverse = (softening_squared + dx * dx + dy * dy + dz * dz).rsqrt()
    weights = (columns[3] * inverse) * (inverse * inverse)
    return torch.stack([(weights * dx).sum(1), (weights * dy).sum(1), (weights * dz).sum(1)], 1)


@cache
def _compiled() -> Any:
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    return torch.compile(_accelerations, dynamic=False, fullgraph=True)


def _in_blocks(job: Job[Params], function: Callable[..., Any], pairs: int) -> None:
    bodies, accelerations = job.arrays.bodies, job.arrays.accelerations
    columns, block = bodies.T.contiguous(), max(1, pairs // len(bodies))
    for own, results in zip(bodies.split(block), accelerations.split(block), strict=True):
        results.copy_(function(own, columns, job.params.softening**2))


def eager(job: Job[Params]) -> None:
    pairs = _GPU_PAIRS if job.arrays.bodies.is_cuda else _THREAD_PAIRS * job.hardware.processors
    _in_blocks(job, _accelerations, pairs)


def compiled(job: Job[Params]) -> None:
    _in_blocks(job, _compiled(), _FUSED_PAIRS)


PEERS = (
    Peer("torch", "torch", eager, ("torch",)),
    Peer("torch-compile", "torch", compiled, ("torch",), gpu_only=True),
)
