"""One pass with decoupled look-back, on large tiles that are held in registers."""

from crosskernel.kit import Buffer, Job, Kernels

from .lookback import states_for
from .workload import Params

TUNABLE = {"block": (256, 128, 512), "rows": (16, 4, 8)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return states_for(job.shapes["terms"][0], 4 * job.tuning["rows"] * job.tuning["block"])


def run(job: Job[Params]) -> None:
    terms, sums, states = job.arrays.terms, job.arrays.sums, job.arrays.states
    block = job.tuning["block"]
    compiled = kernels(BLOCK=block, ROWS=job.tuning["rows"])
    job.transfers.fill(states, 0)
    compiled.scan[len(states) - 1, block](terms, sums, states, len(terms))
