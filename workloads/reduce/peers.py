"""What a user would call instead."""

from crosskernel.kit import Job, Peer

from .workload import Params

_NARROW = "It adds float32 in float32, which is less accurate than the variants' float64."


def with_torch(job: Job[Params]) -> None:
    """Asked for float64, torch would first make a widened copy of the whole array."""
    job.arrays.total.copy_(job.arrays.terms.sum())


def with_cupy(job: Job[Params]) -> None:
    """In the array's own type, CuPy hands the sum to CUB."""
    job.arrays.total[...] = job.arrays.terms.sum()


PEERS = (
    Peer("torch", "torch", with_torch, ("torch",), note=_NARROW),
    Peer("cupy", "cupy", with_cupy, ("cupy",), gpu_only=True, note=_NARROW),
)
