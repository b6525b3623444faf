"""A thread per block, with the tables in global memory."""

from crosskernel.kit import Job, Kernels, blocks

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512, 1024)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    tables = map(job.send, (box_keys(job.params), BOXES, INITIAL, FINAL))
    count, block = len(source), job.tuning["block"]
    kernels.cipher[blocks(count, block), block](source, target, *tables, count)
