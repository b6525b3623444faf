"""What a user would call instead."""

from crosskernel.kit import Job, Peer

from .workload import Params


def with_torch(job: Job[Params]) -> None:
    import torch

    torch.add(job.arrays.a, job.arrays.b, out=job.arrays.c)


PEERS = (Peer("torch", "torch", with_torch, requires=("torch",)),)
