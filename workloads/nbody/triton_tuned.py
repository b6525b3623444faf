"""Several bodies in a thread's registers, which meet the others one at a time.

A pair costs 12 arithmetic instructions and a reciprocal square root, and the GPU's rate of issuing
them is the limit. So the aim is to issue nothing else. Triton gives no access to shared memory, so
all of a program's threads read the same body from the cache, and that read serves all of theirs.
The bodies are padded first, so that it needs no mask.
"""

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, blocks, interpreter_block

from .slices import slices_of
from .workload import Params

TUNABLE = {
    "warps": (4, 1, 2, 8),
    "own": (4, 8, 16),  # The bodies that a thread owns. Each costs nine registers.
    "tile": (512, 256, 1024),
    "unroll": (8, 2, 4, 16),  # Too long a loop overflows the instruction cache.
}
# Without a GPU, Triton's interpreter runs the kernel. An operation costs it about the same at any
# size, so there the loop takes ABREAST bodies at once.
INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
ABREAST = tl.constexpr(128 if INTERPRETED else 1)


@triton.jit(do_not_specialize=["n"])
def pad(bodies, padded, n, TILE: tl.constexpr):
    # A program copies a tile. Past the last body, the mass is 0.
    at = 4 * tl.program_id(0) * TILE + tl.arange(0, 4 * TILE)
    tl.store(padded + at, tl.load(bodies + at, mask=at < 4 * n, other=0))


@triton.jit
def load_two(address):
    # Two adjacent floats as one 8-byte load, which halves the loads that a body takes.
    both = tl.load(address.to(tl.pointer_type(tl.uint64)))
    low, high = both.to(tl.uint32), (both >> 32).to(tl.uint32)
    return low.to(tl.float32, bitcast=True), high.to(tl.float32, bitcast=True)


@triton.jit(do_not_specialize=["n", "length"])
def accelerate(
    padded,
    partial,
    n,
    length,
    softening_squared,
    GROUP: tl.constexpr,
    TILE: tl.constexpr,
    UNROLL: tl.constexpr,
):
    # The grid is groups of bodies, by slices of `length` others.
    i = tl.program_id(0) * GROUP + tl.arange(0, GROUP)
    own = padded + 4 * tl.minimum(i, n - 1)
    x, y, z = tl.load(own), tl.load(own + 1), tl.load(own + 2)
    total_x, total_y, total_z = tl.zeros_like(x), tl.zeros_like(x), tl.zeros_like(x)
    start = tl.program_id(1) * length
    stop = tl.minimum(start + length, n)
    while start < stop:
        other = padded + 4 * start
        if INTERPRETED:
            other += 4 * tl.arange(0, ABREAST)[:, None]
        # Each tile has its own sums, so that small terms are not lost in a large total.
        ax, ay, az = tl.zeros_like(x), tl.zeros_like(x), tl.zeros_like(x)
        for _ in tl.range(TILE // ABREAST, loop_unroll_factor=UNROLL):
            other_x, other_y = load_two(other)
            other_z, mass = load_two(other + 2)
            dx, dy, dz = other_x - x, other_y - y, other_z - z
            inverse = tl.rsqrt(softening_squared + dx * dx + dy * dy + dz * dz)
            weight = (mass * inverse) * (inverse * inverse)
            ax, ay, az = ax + weight * dx, ay + weight * dy, az + weight * dz
            other += 4 * ABREAST
        if INTERPRETED:
            ax, ay, az = tl.sum(ax, 0), tl.sum(ay, 0), tl.sum(az, 0)
        total_x, total_y, total_z = total_x + ax, total_y + ay, total_z + az
        start += TILE
    at = partial + 3 * (tl.program_id(1) * n + i)
    tl.store(at, total_x, mask=i < n)
    tl.store(at + 1, total_y, mask=i < n)
    tl.store(at + 2, total_z, mask=i < n)


@triton.jit(do_not_specialize=["cells", "slices"])
def merge(partial, accelerations, cells, slices, BLOCK: tl.constexpr):
    # A lane adds up one component of one body's acceleration, over the slices.
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total, part = tl.zeros((BLOCK,), tl.float32), 0
    while part < slices:
        total += tl.load(partial + part * cells + at, mask=at < cells, other=0)
        part += 1
    tl.store(accelerations + at, total, mask=at < cells)


def group_of(job: Job[Params]) -> int:
    return 32 * job.tuning["warps"] * job.tuning["own"]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    n, tile = job.shapes["bodies"][0], job.tuning["tile"]
    slices, _ = slices_of(job, group_of(job), tile)
    return {"padded": Buffer((blocks(n, tile), tile, 4)), "partial": Buffer((slices, n, 3))}


def run(job: Job[Params]) -> None:
    a, n, group = job.arrays, job.shapes["bodies"][0], group_of(job)
    tile, unroll, warps = (job.tuning[key] for key in ("tile", "unroll", "warps"))
    (slices, length), block = slices_of(job, group, tile), interpreter_block(256, 3 * n)
    pad[(len(a.padded),)](a.bodies, a.padded, n, tile)
    accelerate[blocks(n, group), slices](
        a.padded,
        a.partial,
        n,
        length,
        job.params.softening**2,
        group,
        tile,
        unroll,
        num_warps=warps,
    )
    merge[(blocks(3 * n, block),)](a.partial, a.accelerations, 3 * n, slices, block)
