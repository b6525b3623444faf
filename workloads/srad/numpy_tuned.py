"""Threads take whole tiles through the coefficient, the update and the statistics.

The simple variant sweeps the whole image for every array operation. Here a thread copies one tile
into scratch arrays of its own, and does all of an iteration's operations there, while the tile is
in the cache. Every operation writes into that scratch, so no large temporary is allocated.
"""

import math

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .channels import channels, shape_of, untouched
from .workload import Params, Region, region_of

# A tile has about `tile` × min(threads, CROWD) pixels. Small tiles stay in the cache. But threads
# queue for the interpreter lock between NumPy calls, so the more threads there are, the longer each
# call must last.
TUNABLE = {"tile": (65536, 8192, 16384, 32768, 131072)}
CROWD = 16
# The most columns in a tile. A wider one would have so few rows that its halo, three extra rows,
# would be much of its work.
WIDEST = 2048
PLANES = 6  # Scratch arrays for each thread, each the size of a tile with its halo.
# The floor of q0², which is 0 for a constant region. It avoids a division by zero, and makes c too
# small to change any pixel.
LEAST_SPECKLE = 1e-36


def statistics(image: np.ndarray, tile: Region, region: Region, work: np.ndarray) -> np.ndarray:
    """The count, mean and sum of squared deviations of the tile's part of the region."""
    rows = slice(max(tile.top, region.top), min(tile.bottom, region.bottom))
    part = image[rows, max(tile.left, region.left) : min(tile.right, region.right)]
    if not part.size:
        return np.zeros(3)
    # A variance from plain float32 sums of J and J² would lose its digits to cancellation. So sum J
    # − pivot and its square, where the pivot is this part's own mean.
    pivot, deviations = part.mean(), work[0, : part.size]
    np.subtract(part, pivot, out=deviations.reshape(part.shape))
    shift = float(deviations.sum()) / part.size
    squares = float(np.dot(deviations, deviations)) - part.size * shift**2
    return np.array([part.size, float(pivot) + shift, squares])


def speckle_of(moments: np.ndarray) -> float:
    """q0² = variance/mean² over the region, pooled from the statistics of every tile."""
    counts, means, squares = moments.T
    mean = np.average(means, weights=counts)
    variance = (squares + counts * (means - mean) ** 2).sum() / counts.sum()
    return max(float(variance / mean**2), LEAST_SPECKLE)


def load(source: np.ndarray, tile: Region, padded: np.ndarray) -> None:
    """Copy a tile and its halo: one pixel above and to the left, and two below and to the right.

    Beyond the image, the halo repeats the border.
    """
    top, left = max(tile.top - 1, 0), max(tile.left - 1, 0)
    part = source[top : tile.bottom + 2, left : tile.right + 2]
    row, col = top - tile.top + 1, left - tile.left + 1
    end_row, end_col = row + part.shape[0], col + part.shape[1]
    padded[row:end_row, col:end_col] = part
    padded[:row], padded[end_row:] = padded[row], padded[end_row - 1]
    padded[:, :col], padded[:, end_col:] = padded[:, col, None], padded[:, end_col - 1, None]


def diffuse(
    source: np.ndarray,
    target: np.ndarray,
    tile: Region,
    speckle: float,
    rate: float,
    work: np.ndarray,
) -> None:
    # The tile and its halo are treated as one flat array, in which rows are `pitch` apart. A
    # pixel's neighbours are then shifted slices, and every operation is a single contiguous loop.
    # Each difference and each flow is computed once, for the two pixels that share it.
    rows, pitch = tile.bottom - tile.top, tile.right - tile.left + 3
    count = (rows + 1) * pitch  # Coefficients, from the tile's first row to one past its last.
    j = work[0, : count + 2 * pitch]
    load(source, tile, j.reshape(-1, pitch))
    north, south = j[:count], j[2 * pitch :]
    west, east = j[pitch - 1 :][:count], j[pitch + 1 :][:count]
    vertical = np.subtract(j[:-pitch], j[pitch:], out=work[1, : count + pitch])
    horizontal = np.subtract(
        j[pitch - 1 : -pitch], j[pitch:][: count + 1], out=work[2, : count + 1]
    )
    variation, c = work[3, :count], work[4, :count]

    # variation = 8·Σd² − (Σd)², over a pixel's four differences d.
    squares = np.square(vertical, out=work[5, : count + pitch])
    np.add(squares[:count], squares[pitch:], out=variation)
    squares = np.square(horizontal, out=work[5, : count + 1])
    variation += squares[:-1]
    variation += squares[1:]
    variation *= 8
    total = np.subtract(vertical[:count], vertical[pitch:], out=work[5, :count])
    total += horizontal[:-1]
    total -= horizontal[1:]
    variation -= np.square(total, out=total)

    # q² = variation/around², and c = q0²(1 + q0²)/(q0⁴ + q²).
    around = np.add(north, south, out=total)
    around += west
    around += east
    with np.errstate(over="ignore", divide="ignore"):  # Infinities give c = 0 and c = 1.
        variation /= np.square(around, out=around)
        variation += speckle**2
        np.divide(speckle * (1 + speckle), variation, out=c)
    c.clip(0, 1, out=c)

    # The update. What a pixel gains from the north or west, that neighbour loses.
    from_north = np.multiply(c, vertical[:count], out=variation)
    from_west = np.multiply(c, horizontal[:count], out=c)
    inflow = np.subtract(from_north[:-pitch], from_north[pitch:], out=total[:-pitch])
    inflow += from_west[:-pitch]
    inflow -= from_west[1 : 1 - pitch]
    inflow *= rate
    inside = j.reshape(-1, pitch)[1:-2, 1:-2]
    np.add(inside, inflow.reshape(-1, pitch)[:, 1:-2], out=target[tile.slices])


def useful_threads(job: Job[Params]) -> int:
    """How many threads can each have a full tile. More would only queue for the lock."""
    tiles = math.prod(shape_of(job)) // job.tuning["tile"]
    return min(job.hardware.processors, max(1, math.isqrt(tiles), tiles // CROWD))


def tiles_of(job: Job[Params]) -> list[Region]:
    """Cut the image into tiles of about equal size, which the threads can share evenly."""
    rows, cols = shape_of(job)
    width = blocks(cols, blocks(cols, WIDEST))
    threads, tile = useful_threads(job), job.tuning["tile"]
    rounds = max(1, round(rows * width / (tile * min(threads, CROWD) * threads)))
    height = blocks(rows, rounds * threads)
    return [
        Region(top, min(top + height, rows), left, min(left + width, cols))
        for top in range(0, rows, height)
        for left in range(0, cols, width)
    ]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    tiles = tiles_of(job)
    threads = min(useful_threads(job), len(tiles))
    return {
        "spare": Buffer(shape_of(job)),
        "moments": Buffer((len(tiles), 3), "float64"),
        "work": Buffer((threads, PLANES, (tiles[0].bottom + 3) * (tiles[0].right + 3))),
    }


def run(job: Job[Params]) -> dict[str, np.ndarray]:
    a, tiles = job.arrays, tiles_of(job)
    region, rate = region_of(job.params, *shape_of(job)), job.params.time_step / 4

    def measure(thread: int, start: int, stop: int) -> None:
        for i in range(start, stop):
            a.moments[i] = statistics(source, tiles[i], region, a.work[thread])

    def iterate(thread: int, start: int, stop: int) -> None:
        for i in range(start, stop):
            diffuse(source, target, tiles[i], speckle, rate, a.work[thread])
            a.moments[i] = statistics(target, tiles[i], region, a.work[thread])

    for source, target, spare in channels(job):
        parallel_for(len(tiles), measure, len(a.work))
        for _ in range(job.params.iterations):
            speckle = speckle_of(a.moments)
            parallel_for(len(tiles), iterate, len(a.work))
            source, target, spare = target, spare, target
    return untouched(job)
