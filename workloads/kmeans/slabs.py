"""How the simple variants divide the rows: into slabs, each with private sums."""

from crosskernel.kit import Buffer, Job, blocks

from .workload import Params

SLAB_ROWS = 32  # At least this many, so that a slab outweighs the merging of its sums.
MAX_SLABS, MAX_SUMS = 1024, 1 << 22  # One thread merges each sum, and they should stay in cache.


def slab_buffers(job: Job[Params]) -> dict[str, Buffer]:
    """For each centre there are d sums and then a count: for each slab, and merged in `totals`."""
    k, d = job.shapes["start"]
    slabs = min(
        blocks(job.most_rows("points"), SLAB_ROWS), MAX_SLABS, blocks(MAX_SUMS, k * (d + 1))
    )
    return {
        "sums": Buffer((slabs, k, d + 1), "float64"),
        "totals": Buffer((k, d + 1), "float64"),
        "changed": Buffer((1,), "int32"),
    }
