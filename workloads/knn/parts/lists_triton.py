"""Running lists of the nearest references: a vector for one query, or a tile with a row for each.

A key packs a distance into the high 32 bits and a reference's index into the low. Floats that are
not negative order as their bits do, so the least key is the nearest reference, and the lowest index
on a tie.

A list is not kept sorted: a new key replaces the greatest. Its length is padded to a power of two
with UNUSED.
"""

import triton
import triton.language as tl

UNUSED, NEVER = tl.constexpr(-1), tl.constexpr(2**63 - 1)  # Below and above every key.
# The key of an empty place: an infinite distance. Each adds its own number, so that no two are
# equal and `absorb` replaces one at a time.
EMPTY = tl.constexpr(0x7F800000_80000000)


@triton.jit
def keys_of(distances, indices):
    return distances.to(tl.int32, bitcast=True).to(tl.int64) << 32 | indices


@triton.jit
def distances_of(keys):
    return (keys >> 32).to(tl.int32).to(tl.float32, bitcast=True)


@triton.jit
def empty_list(K: tl.constexpr, PLACES: tl.constexpr):
    places = tl.arange(0, PLACES).to(tl.int64)
    return tl.where(places < K, places + EMPTY, UNUSED)


@triton.jit
def absorb(best, keys):
    """Move keys into their list, least first, while any is less than its greatest."""
    least, greatest = tl.min(keys, -1, keep_dims=True), tl.max(best, -1, keep_dims=True)
    while tl.max((least < greatest).to(tl.int32)) != 0:
        best = tl.where(best == greatest, tl.minimum(least, greatest), best)
        keys = tl.where(keys == least, NEVER, keys)
        least, greatest = tl.min(keys, -1, keep_dims=True), tl.max(best, -1, keep_dims=True)
    return best


@triton.jit
def load_list(distances, indices, first, K: tl.constexpr, PLACES: tl.constexpr):
    """One query's list, as the chunks before the one that starts at `first` left it."""
    places = tl.arange(0, PLACES)
    held = places < tl.minimum(K, first)
    keys = keys_of(tl.load(distances + places, held, 0.0), tl.load(indices + places, held, 0))
    return tl.where(held, keys, empty_list(K, PLACES))


@triton.jit
def store_list(best, distances, indices, K: tl.constexpr):
    places = tl.arange(0, best.shape[0])
    best = tl.sort(tl.where(best == UNUSED, NEVER, best))
    tl.debug_barrier()  # Every thread has read the old list before any writes the new one.
    tl.store(distances + places, distances_of(best), places < K)
    tl.store(indices + places, tl.maximum(best.to(tl.int32), -1), places < K)


def places_for(k: int) -> int:
    return max(2, triton.next_power_of_2(k))
