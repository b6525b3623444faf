"""The layout that CUDA and Taichi share where they have no tensor cores to use.

K and V are first copied as float32, padded with zeros to whole tiles, and cut into slabs that are
contiguous in memory. A slab of K is SLAB columns of a tile's keys, transposed. A slab of V is SLAB
of a tile's rows.
"""

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable, blocks

from .workload import Params

TILE_Q, TILE_K, SLAB, THREADS = 64, 128, 16, 128


def packed(job: Job[Params]) -> dict[str, Buffer]:
    heads, keys, d = job.shapes["k"]
    rows = heads * blocks(keys, TILE_K) * TILE_K
    depth, width = blocks(d, SLAB) * SLAB, blocks(d, 64) * 64  # A team takes 64 columns at a time.
    if rows * width > MAX_ELEMENTS:
        raise Unavailable(
            f"padded to whole tiles, V has {rows * width:,} elements, of {MAX_ELEMENTS:,} allowed",
            "give fewer heads at a time",
        )
    return {"packed_k": Buffer(rows * depth), "packed_v": Buffer(rows * width)}
