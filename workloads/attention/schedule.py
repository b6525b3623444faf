"""The order in which the fused GPU kernels take their tiles of queries."""

from crosskernel.kit import Job

from .workload import Params


def heads_together(job: Job[Params], element_bytes: int) -> int:
    """How many heads to work on at once, so that their K and V stay in the L2 cache."""
    heads, keys, d = job.shapes["k"]
    return max(1, min(heads, job.hardware.cache_bytes * 2 // 3 // (2 * keys * d * element_bytes)))
