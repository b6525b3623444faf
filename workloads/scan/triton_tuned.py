"""One pass with decoupled look-back, which lookback.py explains."""

from functools import cache

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher

from . import lookback
from .workload import Params

TUNABLE = {"tile": (16384, 4096, 8192), "warps": (4, 8, 16)}
OWN, PREFIX = tl.constexpr(lookback.OWN), tl.constexpr(lookback.PREFIX)


@triton.jit
def publish(state, flag: tl.constexpr, total):
    tl.atomic_xchg(state, total.to(tl.uint32).to(tl.int64) | (flag << 32), sem="relaxed")


# Publishes a tile's sum, and returns that of all the tiles before. The window has a state for each
# thread. In a smaller one, warps would each read their own copy, and could disagree.
@triton.jit
def look_back(states, tile, own, WINDOW: tl.constexpr):
    publish(states + tile, OWN, own)
    behind, taken = tl.arange(0, WINDOW), tl.zeros((WINDOW,), tl.int32)
    nearest, stop = tile - 1, 0
    while stop % 2 == 0:
        state = tl.load(states + (nearest - behind), behind <= nearest, PREFIX << 32, volatile=True)
        flag = (state >> 32).to(tl.int32)
        # Take the states up to the first that is not OWN. One minimum finds it, and its lowest bit
        # says whether it is a PREFIX. If it is EMPTY, the next round starts from it.
        stop = tl.min(tl.where(flag == OWN, 2 * WINDOW, 2 * behind + (flag == PREFIX)))
        taken += tl.where(2 * behind < stop, state.to(tl.int32), 0)
        nearest -= stop // 2
    before = tl.sum(taken)
    publish(states + tile, PREFIX, before + own)
    return before


# A program owns a tile, and holds it in registers while it looks back. Tiles are large, so that few
# look back and most of the GPU's registers hold terms.
@triton.jit
def scan(terms, sums, states, count, TILE: tl.constexpr, WINDOW: tl.constexpr, WHOLE: tl.constexpr):
    tile = tl.atomic_add(states + tl.cdiv(count, TILE), 1, sem="relaxed").to(tl.int32)
    i = tile * TILE + tl.arange(0, TILE)
    inside = None if WHOLE else i < count
    loaded = tl.load(terms + i, inside, None if WHOLE else 0, eviction_policy="evict_first")
    before = look_back(states, tile, tl.sum(loaded), WINDOW)
    tl.store(sums + i, before + tl.cumsum(loaded), inside)


@cache
def launcher(sizes: tuple[int, ...], warps: int) -> TritonLauncher:
    """A launcher for each set of sizes, since Triton specialises the kernel on them."""
    return TritonLauncher(scan, num_warps=warps)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return lookback.states_for(job.shapes["terms"][0], job.tuning["tile"])


def run(job: Job[Params]) -> None:
    terms, sums, states = job.arrays.terms, job.arrays.sums, job.arrays.states
    count, tile, warps = len(terms), job.tuning["tile"], job.tuning["warps"]
    job.transfers.fill(states, 0)
    # A partial last tile has a launch of its own. The others then need no mask, which saves
    # registers, and lets the compiler move 16 bytes at a time whatever the count is.
    for programs, whole in ((count // tile, True), (min(count % tile, 1), False)):
        if programs:
            sizes = count, tile, 32 * warps, whole
            launcher(sizes, warps)(programs, terms, sums, states, *sizes)
