"""One pass with decoupled look-back, on large tiles that are held in registers."""

from crosskernel.kit import Buffer, Job, Kernels

from .lookback import states_for
from .workload import Params

TUNABLE = {"block": (128, 256), "rows": (16, 8, 32)}
CACHE_SHARE = (
    6  # Prefetched tiles take a sixth of the L2 cache, so that they last until their turn.
)
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return states_for(job.shapes["terms"][0], 4 * job.tuning["rows"] * job.tuning["block"])


def run(job: Job[Params]) -> None:
    terms, sums, states = job.arrays.terms, job.arrays.sums, job.arrays.states
    block, rows = job.tuning["block"], job.tuning["rows"]
    ahead = job.hardware.cache_bytes // CACHE_SHARE // (16 * rows * block)
    compiled = kernels(BLOCK=block, ROWS=rows, AHEAD=ahead)
    job.transfers.fill(states, 0)
    compiled.scan[len(states) - 1, block](terms, sums, states, len(terms))
