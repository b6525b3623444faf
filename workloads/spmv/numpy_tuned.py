"""Threads share tiles with equal numbers of entries, however long the rows are."""

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .workload import Params

# Entries in a tile. Smaller tiles stay in the cache, but queue for the interpreter lock more often.
TUNABLE = {"tile": (524_288, 65_536, 131_072, 262_144, 1_048_576)}


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    tile = min(job.tuning["tile"], job.shapes["values"][0])
    return {"products": Buffer((job.hardware.processors, tile + 1), job.dtypes["y"])}


# A tile writes the rows that start in it. The entries before the first of those belong to a row
# that started in an earlier tile: their sum is the tile's carry, and is added at the end.
def run(job: Job[Params]) -> None:
    a, size = job.arrays, job.tuning["tile"]
    tiles = blocks(len(a.values), size)
    first_rows = np.searchsorted(a.starts, np.arange(tiles + 1, dtype=np.int32) * size)
    first_rows[-1] = len(a.y)
    carries = np.empty(tiles, a.y.dtype)

    def multiply(thread: int, start: int, stop: int) -> None:
        for tile in range(start, stop):
            entries = slice(tile * size, (tile + 1) * size)
            columns, first, last = a.columns[entries], first_rows[tile], first_rows[tile + 1]
            products = a.products[thread, : len(columns) + 1]
            a.x.take(columns, out=products[:-1], mode="wrap")  # The default mode copies `out`.
            products[:-1] *= a.values[entries]
            products[-1] = 0  # For empty rows at the very end to start at.
            starts, y = a.starts[first : last + 1] - entries.start, a.y[first:last]
            carries[tile] = products[: starts[0]].sum()
            np.add.reduceat(products, starts[:-1], out=y)
            y[starts[:-1] == starts[1:]] = 0  # `reduceat` gives an empty row its neighbour's term.

    parallel_for(tiles, multiply, job.hardware.processors)
    np.add.at(a.y, first_rows[1:-1] - 1, carries[1:])
