"""Three passes, with a thread per block of terms, for the GPU or the CPU."""

import taichi as ti

from crosskernel.kit import Buffer, Job, blocks

from .workload import Params

FORCED_DIFFERENCE = "one thread walks each block, since a CPU has no shared memory in Taichi"
TUNABLE = {"block": (4096, 1024, 16384)}
Array = ti.types.ndarray(ti.i32, ndim=1)


# The three passes: sum each block of terms, scan those totals, and scan each block from its offset.
# Each outermost loop runs in parallel, and ends before the next begins.
@ti.kernel
def scan(terms: Array, totals: Array, sums: Array, length: ti.i32):
    for block in totals:
        total = 0
        for i in range(block * length, min((block + 1) * length, terms.shape[0])):
            total += terms[i]
        totals[block] = total
    for _ in range(1):  # One thread replaces each total with the sum of those before it.
        carry = 0
        for block in range(totals.shape[0]):
            own = totals[block]
            totals[block] = carry
            carry += own
    for block in totals:
        carry = totals[block]
        for i in range(block * length, min((block + 1) * length, terms.shape[0])):
            carry += terms[i]
            sums[i] = carry


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"totals": Buffer((blocks(job.shapes["terms"][0], job.tuning["block"]),), "int32")}


def run(job: Job[Params]) -> None:
    scan(job.arrays.terms, job.arrays.totals, job.arrays.sums, job.tuning["block"])
