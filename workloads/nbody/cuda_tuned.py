"""Several bodies in a thread's registers, and tiles of the others in shared memory."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, require_listed

from .slices import slices_of
from .workload import Params

TUNABLE = {
    "block": (128, 64, 256),
    "own": (2, 4, 6, 8),  # The bodies that a thread owns. Each costs nine registers.
    "tile": (512, 256, 1024),
    "unroll": (16, 2, 4, 8),  # Too long a loop overflows the instruction cache.
}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_listed(job.tuning, TUNABLE)
    slices, _ = slices_of(job, job.tuning["block"] * job.tuning["own"], job.tuning["tile"])
    return {"partial": Buffer((slices, *job.shapes["accelerations"]))}


def run(job: Job[Params]) -> None:
    a, block, n = job.arrays, job.tuning["block"], job.shapes["bodies"][0]
    group = block * job.tuning["own"]
    slices, length = slices_of(job, group, job.tuning["tile"])
    module = kernels(**{name.upper(): value for name, value in job.tuning.items()})
    module.accelerate[(blocks(n, group), slices), block](
        a.bodies, a.partial, n, length, job.params.softening**2
    )
    module.merge[blocks(3 * n, block), block](a.partial, a.accelerations, 3 * n, slices)
