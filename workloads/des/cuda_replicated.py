"""S-boxes in shared memory, with a copy in each bank, and permutations by shifts and masks."""

import numpy as np

from crosskernel.kit import Job, Kernels, blocks

from .tables import BOXES, box_keys
from .workload import Params

TUNABLE = {"block": (1024, 512, 256)}
kernels = Kernels(__file__)


def run(job: Job[Params]) -> None:
    source, target, hardware = job.arrays.source, job.arrays.target, job.hardware
    count, block, shared_bytes = len(source), job.tuning["block"], 32 * BOXES.nbytes
    # A word of key for every second box, a byte each, from the last box up.
    keys = box_keys(job.params)[:, [7, 5, 3, 1, 6, 4, 2, 0]].astype(np.uint8, "C").view(np.int32)
    # Filling the copies costs as much as many blocks do, so thread blocks stay and share the work.
    resident = min(hardware.shared_bytes // shared_bytes, 1024 // block) * hardware.processors
    cipher = kernels(BLOCK=block).cipher[min(blocks(count, block), resident), block, shared_bytes]
    cipher(source, target, job.send(keys), job.send(BOXES), count)
