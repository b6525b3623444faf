"""What a user would call instead."""

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .workload import Params


def with_torch(job: Job[Params]) -> None:
    import torch

    torch.add(job.arrays.a, job.arrays.b, out=job.arrays.c)


PEERS = (Peer("torch", "torch", with_torch, requires=("torch",)),)
