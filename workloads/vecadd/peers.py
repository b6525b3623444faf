"""What a user would call instead."""

from crosskernel.kit import Job, Peer, Unavailable

from .workload import Params


def with_torch(job: Job[Params]) -> None:
    import torch

    if job.dtypes["c"] in ("uint16", "uint32", "uint64"):
        raise Unavailable(f"torch cannot add {job.dtypes['c']}")
    torch.add(job.arrays.a, job.arrays.b, out=job.arrays.c)


PEERS = (Peer("torch", "torch", with_torch, requires=("torch",)),)
