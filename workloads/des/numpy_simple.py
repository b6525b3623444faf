"""Table look-ups on whole arrays, on one thread."""

import numpy as np

from crosskernel.kit import Job

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params


def permute(block: np.ndarray, table: np.ndarray) -> np.ndarray:
    moved = np.zeros_like(block)
    for byte in range(8):
        moved |= table[byte][block >> 8 * byte & 255]
    return moved


def run(job: Job[Params]) -> None:
    state, boxes = permute(job.arrays.source, INITIAL), BOXES.view(np.uint32)
    left, right = state >> 32 & 0xFFFFFFFF, state & 0xFFFFFFFF
    for keys in box_keys(job.params):
        wrapped = right << 33 | right << 1 | right >> 31  # The expansion wraps round at both ends.
        for box in range(8):
            left ^= boxes[box][(wrapped >> 28 - 4 * box ^ keys[box]) & 63]
        left, right = right, left
    job.arrays.target[:] = permute(right << 32 | left, FINAL)
