"""What a user would call instead. Both would widen the sums to int64 unless told the type."""

from crosskernel.kit import Job, Peer

from .workload import Params


def with_torch(job: Job[Params]) -> None:
    import torch

    torch.cumsum(job.arrays.terms, 0, dtype=torch.int32, out=job.arrays.sums)


def with_cupy(job: Job[Params]) -> None:
    job.arrays.terms.cumsum(dtype="int32", out=job.arrays.sums)


PEERS = (
    Peer("torch", "torch", with_torch, ("torch",)),
    Peer("cupy", "cupy", with_cupy, ("cupy",), gpu_only=True),
)
