"""The key schedule, and where the standard's bits lie in a block that is loaded as a number."""

import numpy as np

from .workload import Params, standard

# The standard starts at the high bit of the first byte, and that byte is a number's lowest.
PLACES = np.arange(64) ^ 7

# Rotations and choices only move bits, so each bit of each round's key is one bit of the key.
_HALF, _WITHIN = np.divmod(standard.SECOND_CHOICE, 28)
_SOURCES = standard.FIRST_CHOICE[28 * _HALF + (_WITHIN + standard.SHIFTS.cumsum()[:, None]) % 28]


def round_keys(params: Params) -> np.ndarray:
    """16×48 bits, in the order of their use."""
    return params.key_bits[_SOURCES[::-1] if params.decrypt else _SOURCES].astype(np.int32)
