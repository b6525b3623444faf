"""Three passes, with blocks of terms shared among the threads."""

from crosskernel.kit import Buffer, Job, OpenMP, blocks

from .workload import Params

TUNABLE = {"block": (4096, 1024, 16384)}
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"totals": Buffer((blocks(job.shapes["terms"][0], job.tuning["block"]),), "int32")}


def run(job: Job[Params]) -> None:
    terms, totals, sums = job.arrays.terms, job.arrays.totals, job.arrays.sums
    kernels.scan(terms, totals, sums, len(terms), job.tuning["block"])
