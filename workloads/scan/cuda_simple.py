"""Three passes, with a thread per term and each block's sums in shared memory."""

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .workload import Params

TUNABLE = {"block": (512, 256, 1024)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"totals": Buffer((blocks(job.shapes["terms"][0], job.tuning["block"]),), "int32")}


def run(job: Job[Params]) -> None:
    terms, totals, sums = job.arrays.terms, job.arrays.totals, job.arrays.sums
    count, grid, block = len(terms), len(totals), job.tuning["block"]
    compiled = kernels(BLOCK=block)
    compiled.sum_blocks[grid, block](terms, totals, count)
    compiled.scan_totals[1, block](totals, grid)
    compiled.scan_blocks[grid, block](terms, totals, sums, count)
