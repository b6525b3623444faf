"""Tiles of points in the cache, searched with vector instructions, and sums for each thread."""

import numba
import numpy as np
from crosskernel import kit

from .lloyd import lloyd  # The built-in workload's own files can be imported as if they lay here.

TUNABLE = {"tile": (256, 64, 128, 512)}
FAR = 3e38  # In place of infinity, which fastmath assumes away.


# A tile is transposed, so that the inner loops run along its points and fill the vector registers
# whatever the dimension. Differences are squared as they are, which needs no care about rounding.
@numba.njit(fastmath=True)
def search(columns: np.ndarray, count: int, centres: np.ndarray) -> np.ndarray:
    distances, least = np.zeros(count, np.float32), np.full(count, FAR, np.float32)
    best = np.zeros(count, np.int32)
    for c in range(len(centres)):
        for j in range(len(columns)):
            coordinate = centres[c, j]
            for i in range(count):
                gap = columns[j, i] - coordinate
                distances[i] += gap * gap
        for i in range(count):
            # c only rises, so a maximum does for a choice, which would become a slow masked store.
            best[i] = max(best[i], np.int32(c * (distances[i] < least[i])))
            least[i] = min(distances[i], least[i])
            distances[i] = 0
    return best


# A thread owns a stretch of the points and its own sums, whose last column counts.
@numba.njit(parallel=True)
def assign(
    points: np.ndarray, labels: np.ndarray, centres: np.ndarray, sums: np.ndarray, tile: int
) -> int:
    (n, d), threads, changes = points.shape, len(sums), 0
    for thread in numba.prange(threads):
        columns, own = np.empty((d, tile), np.float32), np.zeros_like(sums[thread])
        stop = n * (thread + 1) // threads
        for first in range(n * thread // threads, stop, tile):
            count = min(tile, stop - first)
            rows = points[first : first + count]
            for i in range(count):
                for j in range(d):
                    columns[j, i] = rows[i, j]
            best = search(columns, count, centres)
            for i in range(count):
                changes += labels[first + i] != best[i]
                labels[first + i] = c = best[i]
                for j in range(d):
                    own[c, j] += rows[i, j]
                own[c, d] += 1
        sums[thread] += own
    return changes


@numba.njit(parallel=True, fastmath={"reassoc", "contract"})
def measure(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> float:
    total = 0.0
    for i in numba.prange(len(points)):
        for j in range(points.shape[1]):
            total += np.float64(points[i, j] - centres[labels[i], j]) ** 2
    return total


def scratch(job: kit.Job) -> dict[str, kit.Buffer]:
    k, d = job.shapes["start"]
    sums = kit.Buffer((job.hardware.processors, k, d + 1), "float64")
    return {"sums": sums, "changed": kit.Buffer((1,), "int32")}


def run(job: kit.Job) -> dict[str, int]:
    a = job.arrays

    def assign_chunk(points: np.ndarray, labels: np.ndarray, mark: int) -> None:
        if assign(points, labels, a.centres, a.sums, job.tuning["tile"]):
            a.changed[0] = mark

    def update() -> None:
        total = a.sums.sum(axis=0)
        job.merge(total)
        a.chosen_by[:], a.sizes[:], a.sums[:] = a.centres, total[:, -1], 0
        np.divide(total[:, :-1], total[:, -1:], out=a.centres, where=total[:, -1:] > 0)

    def measure_chunk(points: np.ndarray, labels: np.ndarray) -> None:
        a.inertia[0] += measure(points, labels, a.centres)

    a.centres[:], a.sums[:], a.changed[0], a.inertia[0] = a.start, 0, 0, 0
    return lloyd(job, assign_chunk, update, measure_chunk)
