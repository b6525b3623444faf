"""One pass with decoupled look-back, on tiles that stay in the cache, with streaming stores."""

from crosskernel.kit import Buffer, Job, OpenMP

from .lookback import states_for
from .workload import Params

# A tile must fit in a core's second-level cache.
TUNABLE = {"tile": (65_536, 8_192, 32_768, 131_072)}
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return states_for(job.shapes["terms"][0], job.tuning["tile"])


def run(job: Job[Params]) -> None:
    terms, sums, states = job.arrays.terms, job.arrays.sums, job.arrays.states
    kernels(TILE=job.tuning["tile"]).scan(terms, sums, states, len(terms))
