"""The standard's permutations as wiring, for bit slicing.

A plane is a word that holds the same bit of 32 blocks. Permuting bits is then only a matter of
which plane is read, and one logic instruction does a gate of an S-box for all 32.
"""

import numpy as np

from .schedule import PLACES, round_keys
from .workload import Params, standard

ENTRY = tuple(PLACES[standard.INITIAL].tolist())  # The bit of a loaded block for each of the state.
EXIT = tuple(np.argsort(ENTRY).tolist())
EXPANSION = tuple(standard.EXPANSION.tolist())
PERMUTATION = tuple(standard.PERMUTATION.tolist())
ADDED_TO = tuple(np.argsort(PERMUTATION).tolist())  # The left half's bit for each output of a box.


def key_planes(params: Params) -> np.ndarray:
    """For each round, 48 words of all zeros or all ones, since all blocks have the same key."""
    return -round_keys(params).ravel()
