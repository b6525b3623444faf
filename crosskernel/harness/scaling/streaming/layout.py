"""How large the chunks are, and how many of them stay on the device."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ....system.errors import InputError, Unavailable
from ....system.memory import format_bytes

MOST_CHUNK_BYTES = 256 << 20  # The bus idles for about a millisecond between chunks.
LEAST_CHUNKS = 16  # The first one's copy and the last one's kernels overlap nothing.
ALIGNMENT = 16  # In rows.
HEADROOM = 1 / 16  # Of the free memory, since pools round their blocks up.


@dataclass(frozen=True)
class Layout:
    chunk_rows: int
    resident_share: float  # A share, so that a fraction of the work streams as the whole would.

    def spans(self, rows: int) -> list[slice]:
        starts = range(0, rows, self.chunk_rows)
        return [slice(start, min(start + self.chunk_rows, rows)) for start in starts]

    def stays(self, chunks: int) -> list[bool]:
        """Which chunks stay on the device: spread evenly, so that each overlaps a copy."""
        count = math.floor(self.resident_share * chunks + 1e-9)
        return [(i + 1) * count // chunks > i * count // chunks for i in range(chunks)]


def choose_layout(
    rows: int, row_bytes: int, other_bytes: Callable[[int], int], room_bytes: int, rereads: bool
) -> Layout:
    """`other_bytes(chunk_rows)` is all that the device holds besides rows."""
    usable = room_bytes * (1 - HEADROOM)
    largest = min(MOST_CHUNK_BYTES, room_bytes // 8) // row_bytes
    chunk_rows = min(largest, math.ceil(rows / LEAST_CHUNKS / ALIGNMENT) * ALIGNMENT)
    while True:
        chunk_rows = max(ALIGNMENT, chunk_rows // ALIGNMENT * ALIGNMENT)
        try:
            need: float = other_bytes(chunk_rows) + 2 * chunk_rows * row_bytes
        except InputError:  # Scratch that cannot be indexed, which a smaller chunk may mend.
            if chunk_rows == ALIGNMENT:
                raise
            need = math.inf
        if need <= usable:
            break
        if chunk_rows == ALIGNMENT:
            raise Unavailable(
                f"even in chunks of {ALIGNMENT} rows it needs "
                f"{format_bytes(need / (1 - HEADROOM))} of device memory, and has "
                f"{format_bytes(room_bytes)}"
            )
        chunk_rows //= 2
    chunks, spare = math.ceil(rows / chunk_rows), int(usable - need) // (chunk_rows * row_bytes)
    # If all but two chunks could stay, those two would each keep a buffer anyway.
    staying = chunks if spare >= chunks - 2 else spare
    return Layout(chunk_rows, staying / chunks if rereads else 0.0)
