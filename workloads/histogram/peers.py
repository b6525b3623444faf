"""What a user would call instead."""

from crosskernel.kit import Job, Peer

from .workload import BINS, Params

_FINDS_RANGE = "It first passes over the values to find their range."


def with_torch(job: Job[Params]) -> None:
    job.arrays.counts.copy_(job.arrays.values.bincount(minlength=BINS))


def with_cupy(job: Job[Params]) -> None:
    import cupy

    job.arrays.counts[:] = cupy.bincount(job.arrays.values, minlength=BINS)


def with_cub(job: Job[Params]) -> None:
    """The routine behind CuPy's `bincount`, told the range, which it takes as a count of edges."""
    import cupy

    counts = cupy.empty(BINS, cupy.int64)
    job.arrays.counts[:] = cupy.cuda.cub.cub_histogram(job.arrays.values, counts, BINS + 1)


PEERS = (
    Peer("torch", "torch", with_torch, ("torch",), note=_FINDS_RANGE),
    Peer("cupy", "cupy", with_cupy, ("cupy",), gpu_only=True, note=_FINDS_RANGE),
    Peer("cub", "cupy", with_cub, ("cupy",), gpu_only=True, note="CuPy gives it 64-bit counters."),
)
