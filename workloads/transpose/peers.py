"""What a user would call instead."""

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .workload import Params


def with_torch(job: Job[Params]) -> None:
    for _ in range(job.params.repeats):
        job.arrays.target.copy_(job.arrays.source.T)


PEERS = (
    Peer(
        "torch",
        "torch",
        with_torch,
        requires=("torch",),
        note="Its kernel has no loop, so every repeat is a launch, even with loop=kernel.",
    ),
)
