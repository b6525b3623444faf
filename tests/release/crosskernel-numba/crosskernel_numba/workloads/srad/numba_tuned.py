"""A band of rows for each thread, with the coefficient fused into the update."""

import numba
import numpy as np
from crosskernel import kit

from .channels import channels, shape_of, untouched
from .workload import region_of

F = np.float32  # A Python literal would turn the arithmetic around it into float64.


@numba.njit(parallel=True, fastmath={"reassoc", "contract"})
def statistics(image: np.ndarray, top: int, bottom: int, left: int, right: int) -> float:
    """About one of the pixels, so that a faint variance is not lost beside the mean."""
    pivot, total, squares = np.float64(image[top, left]), 0.0, 0.0
    for i in numba.prange(top, bottom):
        row = image[i, left:right]
        for j in range(len(row)):
            total += row[j] - pivot
            squares += (row[j] - pivot) ** 2
    count = (bottom - top) * (right - left)
    return max(squares / count - (total / count) ** 2, 0) / (pivot + total / count) ** 2


@numba.njit(error_model="numpy", inline="always")
def coefficient(centre: F, north: F, south: F, west: F, east: F, speckle: F) -> F:
    dn, ds, dw, de = north - centre, south - centre, west - centre, east - centre
    change, around = dn + ds + dw + de, north + south + west + east
    local = (F(8) * (dn * dn + ds * ds + dw * dw + de * de) - change * change) / (around * around)
    return min(speckle * (F(1) + speckle) / (speckle * speckle + local), F(1))


# The ends of a row are done apart, so that the loop between them has no test and is vectorised.
@numba.njit(error_model="numpy")
def coefficients(image: np.ndarray, i: int, speckle: F, c: np.ndarray) -> None:
    north, row, south = image[max(i - 1, 0)], image[i], image[min(i + 1, len(image) - 1)]
    last = len(row) - 1
    for j in range(last - 1):
        c[j + 1] = coefficient(row[j + 1], north[j + 1], south[j + 1], row[j], row[j + 2], speckle)
    for j in (0, last):
        west, east = row[max(j - 1, 0)], row[min(j + 1, last)]
        c[j] = coefficient(row[j], north[j], south[j], west, east, speckle)


@numba.njit(error_model="numpy")
def update(
    image: np.ndarray, i: int, c: np.ndarray, below: np.ndarray, rate: F, out: np.ndarray
) -> None:
    north, row, south = image[max(i - 1, 0)], image[i], image[min(i + 1, len(image) - 1)]
    last = len(row) - 1
    for west in range(last - 1):
        j, here = west + 1, row[west + 1]
        inflow = c[j] * ((north[j] - here) + (row[west] - here)) + below[j] * (south[j] - here)
        out[j] = here + rate * (inflow + c[west + 2] * (row[west + 2] - here))
    for j in (0, last):
        here, east = row[j], min(j + 1, last)
        inflow = c[j] * ((north[j] - here) + (row[max(j - 1, 0)] - here))
        out[j] = here + rate * (
            inflow + below[j] * (south[j] - here) + c[east] * (row[east] - here)
        )


# A thread walks down its band with two rows of coefficients, so they never go to memory.
@numba.njit(parallel=True)
def diffuse(source: np.ndarray, target: np.ndarray, speckle: F, rate: F, threads: int) -> None:
    rows, columns = source.shape
    for thread in numba.prange(threads):
        start, stop = rows * thread // threads, rows * (thread + 1) // threads
        c = np.empty((2, columns), np.float32)
        coefficients(source, start, speckle, c[start % 2])
        for i in range(start, stop):
            coefficients(source, min(i + 1, rows - 1), speckle, c[(i + 1) % 2])
            update(source, i, c[i % 2], c[(i + 1) % 2], rate, target[i])


def scratch(job: kit.Job) -> dict[str, kit.Buffer]:
    return {"spare": kit.Buffer(shape_of(job))}


def run(job: kit.Job) -> dict[str, np.ndarray]:
    region, rate = region_of(job.params, *shape_of(job)), F(job.params.time_step / 4)
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            if speckle := F(statistics(source, *region)):
                diffuse(source, target, speckle, rate, job.hardware.processors)
            else:
                target[:] = source
            source, target, spare = target, spare, target
    return untouched(job)
