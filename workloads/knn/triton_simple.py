"""A program per tile of queries and slab, with lists in registers; then a program per query."""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, Unavailable, blocks

from .parts.lists_triton import (
    NEVER,
    absorb,
    empty_list,
    keys_of,
    load_list,
    places_for,
    store_list,
)
from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {"tile": (2048, 1024, 4096), "programs": (8, 4, 16)}  # Programs for a multiprocessor.
FORCED_DIFFERENCE = (
    "Triton has no branch for a single thread, so it cannot insert into a sorted list. A program "
    "selects from a tile of distances into unsorted lists, and one program merges a query's lists."
)
QUERIES = 16  # The most in a tile.
MAX_K = 1024  # A list lives in registers.


@triton.jit(do_not_specialize=["first", "n"])
def search_kernel(
    references,
    queries,
    lists,
    first,
    n,
    m,
    D: tl.constexpr,
    K: tl.constexpr,
    PLACES: tl.constexpr,
    QUERIES: tl.constexpr,
    BLOCK: tl.constexpr,
):
    # A program owns a few queries and a slab of references, which it measures a block at a time.
    # Most blocks hold nothing nearer than the lists do, so selecting from them stops at once.
    q = tl.program_id(0) * QUERIES + tl.arange(0, QUERIES)[:, None]
    slab, slabs = tl.program_id(1), tl.num_programs(1)
    best = empty_list(K, PLACES)[None, :].broadcast_to(QUERIES, PLACES)
    top = slab * BLOCK
    while top < n:
        rows = top + tl.arange(0, BLOCK)[None, :]
        squares = tl.zeros([QUERIES, BLOCK], tl.float32)
        for j in range(D):
            reference = tl.load(references + rows * D + j, mask=rows < n, other=0.0)
            difference = reference - tl.load(queries + q * D + j, mask=q < m, other=0.0)
            squares += difference * difference
        best = absorb(best, tl.where(rows < n, keys_of(tl.sqrt_rn(squares), first + rows), NEVER))
        top += slabs * BLOCK
    places = tl.arange(0, PLACES)[None, :]
    tl.store(lists + (q * slabs + slab) * K + places, best, mask=(q < m) & (places < K))


@triton.jit(do_not_specialize=["first"])
def merge_kernel(
    lists,
    distances,
    indices,
    first,
    count,
    K: tl.constexpr,
    PLACES: tl.constexpr,
    BLOCK: tl.constexpr,
):
    # A program owns a query, and merges the `count` keys of its slabs' lists into its running list.
    q = tl.program_id(0)
    best = load_list(distances + q * K, indices + q * K, first, K, PLACES)
    top = 0
    while top < count:
        at = top + tl.arange(0, BLOCK)
        keys = tl.load(lists + q * count + at, mask=at < count, other=-1)
        best = absorb(best, tl.where(keys.to(tl.int32) < 0, NEVER, keys))
        top += BLOCK
    store_list(best, distances + q * K, indices + q * K, K)


def tile_queries(job: Job[Params]) -> int:
    m, k = job.shapes["indices"]
    return min(QUERIES, triton.next_power_of_2(m), MAX_K // places_for(k))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    m, k = job.shapes["indices"]
    if k > MAX_K:
        raise Unavailable(f"k={k:,} is above its limit of {MAX_K:,}")
    slabs = count_slabs(job, job.tuning["programs"] * job.hardware.processors * tile_queries(job))
    return {"lists": Buffer((m, slabs, k), "int64")}


def run(job: Job[Params]) -> None:
    a, tile, height = job.arrays, job.tuning["tile"], tile_queries(job)
    (m, slabs, k), d = a.lists.shape, a.queries.shape[1]
    places = places_for(k)
    for first, references in numbered_chunks(job):
        n = references.shape[0]
        with job.stage("search"):
            search_kernel[(blocks(m, height), slabs)](
                references, a.queries, a.lists, first, n, m, d, k, places, height, tile // height
            )
        with job.stage("merge"):
            merge_kernel[(m,)](a.lists, a.distances, a.indices, first, slabs * k, k, places, tile)
