"""Table look-ups, arranged so that a round is only four NumPy calls on a cache-sized tile.

Each half of a block is kept already expanded, as four 16-bit fields that each hold the inputs of
two S-boxes. A field indexes a table that has the round's key built in, and whose entries are
expanded too. A round is then four look-ups, XORed into the other half.
"""

import numpy as np

from crosskernel.kit import Buffer, Job, blocks, parallel_for

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params

# The most blocks in a tile, multiplied by the number of threads up to CROWD. Large tiles leave the
# cache, but between short calls threads queue for the interpreter lock.
TUNABLE = {"tile": (32768, 8192, 16384, 65536)}
CROWD = 4
LEAST_SHARE = 4096  # The fewest blocks that are worth a thread.
TWELVE = np.arange(4096)  # Every value of a field's twelve bits.


def expanded(half: np.ndarray) -> np.ndarray:
    """Four fields of 16 bits, each with the twelve input bits of two boxes."""
    half = half.astype(np.int64) & 0xFFFFFFFF
    wrapped = (half << 33 | half << 1 | half >> 31)[..., None]
    sixes = wrapped >> 28 - 4 * np.arange(8) & 63
    return (sixes << np.array([6, 0, 22, 16, 38, 32, 54, 48])).sum(-1)


# The initial permutation, indexed by half, byte of the block, and that byte's value.
ENTRY = expanded(np.stack([INITIAL >> 32, INITIAL]))
# Each field also carries its own number in its top bits, so one `take` serves all four tables.
ENTRY[:, 0] |= 0x3000_2000_1000_0000
# The outputs of two S-boxes, indexed by field and that field's value.
PAIRS = expanded(BOXES[0::2, TWELVE >> 6] ^ BOXES[1::2, TWELVE & 63])
# The final permutation, indexed by half and field. It drops the bits that expansion repeated.
EXIT = FINAL[::-1].take(TWELVE >> 3 & 0xF0 | TWELVE >> 1 & 15, axis=1).reshape(2, -1)


def cipher(source: np.ndarray, target: np.ndarray, rounds: np.ndarray, work: np.ndarray) -> None:
    rows = work[: 19 * len(source)].reshape(19, -1)
    index, found, (left, right, mixed) = rows[:8], rows[8:16], rows[16:]

    def look_up(table: np.ndarray, count: int, out: np.ndarray) -> np.ndarray:
        table.take(index[:count], out=found[:count], mode="wrap")  # The mode that checks least.
        return np.bitwise_xor.reduce(found[:count], out=out)

    def by_field(table: np.ndarray, half: np.ndarray) -> np.ndarray:
        index[:4] = half.view(np.uint16).reshape(-1, 4).T
        return look_up(table, 4, mixed)

    np.add(source.view(np.uint8).reshape(-1, 8).T, 256 * np.arange(8)[:, None], out=index)
    look_up(ENTRY[0], 8, left)
    look_up(ENTRY[1], 8, right)
    for table in rounds:
        left ^= by_field(table, right)
        left, right = right, left
    target[:] = by_field(EXIT[0], right)
    target ^= by_field(EXIT[1], left)


def layout(job: Job[Params]) -> tuple[int, int]:
    """Threads, and the blocks in a tile."""
    (count,) = job.shapes["source"]
    threads = min(job.hardware.processors, blocks(count, LEAST_SHARE))
    return threads, min(job.tuning["tile"] * min(threads, CROWD), blocks(count, threads))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    threads, tile = layout(job)
    return {"work": Buffer((threads, 19 * tile), "int64")}


# A thread owns a stretch of the message, and takes it through all rounds a tile at a time.
def run(job: Job[Params]) -> None:
    source, target, work = job.arrays.source, job.arrays.target, job.arrays.work
    (threads, tile), keys = layout(job), box_keys(job.params)
    pairs = 4096 * np.arange(4) + 64 * keys[:, 0::2] + keys[:, 1::2]
    rounds = PAIRS.take(pairs[..., None] ^ TWELVE)

    def share(thread: int, start: int, stop: int) -> None:
        for first in range(start, stop, tile):
            part = slice(first, min(first + tile, stop))
            cipher(source[part], target[part], rounds, work[thread])

    parallel_for(len(source), share, threads)
