"""Telling quickly whether arrays have changed."""

import hashlib
import zlib

import numpy as np

from ...model.dtypes import name_of
from ...model.problem import Arrays
from ...system.threads import parallel_for, usable_cores

_PIECE_BYTES = 2 << 20  # About a millisecond's work, which is worth waking a thread for.


def fingerprint(arrays: Arrays) -> str:
    parts = [(name, a.shape, name_of(a.dtype), _checksums(a)) for name, a in arrays.items()]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _checksums(array: np.ndarray) -> list[int]:
    flat = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    pieces = [flat[start : start + _PIECE_BYTES] for start in range(0, flat.size, _PIECE_BYTES)]
    shares = parallel_for(
        len(pieces),
        lambda _, i, j: [zlib.crc32(piece.data) for piece in pieces[i:j]],
        usable_cores(),
    )
    return [checksum for share in shares for checksum in share]
