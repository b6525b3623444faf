"""The standard's permutations as wiring, for bit slicing.

The simple variants spend their time on table look-ups. Bit slicing has none. It transposes 32
blocks into 64 planes, where a plane is a word that holds the same bit of all 32. A permutation is
then only a choice of which plane to read, made when the kernel is compiled. An S-box becomes a
circuit of logic gates (circuits.py), and one instruction computes a gate for all 32 blocks.
"""

import numpy as np

from .schedule import PLACES, round_keys
from .workload import Params, standard

# ENTRY[i] is the bit of a loaded block that becomes bit i of the state. EXIT is the inverse.
ENTRY = tuple(PLACES[standard.INITIAL].tolist())
EXIT = tuple(np.argsort(ENTRY).tolist())
EXPANSION = tuple(standard.EXPANSION.tolist())
PERMUTATION = tuple(standard.PERMUTATION.tolist())
# ADDED_TO[i] is the bit of the left half that output i of the S-boxes is XORed into.
ADDED_TO = tuple(np.argsort(PERMUTATION).tolist())


def key_planes(params: Params) -> np.ndarray:
    """For each round, 48 words of all zeros or all ones, since all blocks have the same key."""
    return -round_keys(params).ravel()
