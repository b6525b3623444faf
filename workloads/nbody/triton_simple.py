"""A program per block of bodies, which walks the others a tile at a time."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .workload import Params

FORCED_DIFFERENCE = "Triton works on tiles, so it adds up a tile's terms before it adds them on"
TUNABLE = {"block": (128, 32, 64, 256), "tile": (8, 4, 16)}


@triton.jit(do_not_specialize=["n"])
def accelerate(bodies, accelerations, n, softening, BLOCK: tl.constexpr, TILE: tl.constexpr):
    # A program owns a block of bodies. It pairs them with a tile of the others by broadcasting. A
    # body's pull on itself is 0, since the softening keeps its weight finite.
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(bodies + 4 * i, mask=i < n, other=0)
    y = tl.load(bodies + 4 * i + 1, mask=i < n, other=0)
    z = tl.load(bodies + 4 * i + 2, mask=i < n, other=0)
    ax, ay, az = tl.zeros_like(x), tl.zeros_like(x), tl.zeros_like(x)
    start = 0
    while start < n:
        j = start + tl.arange(0, TILE)[:, None]
        dx = tl.load(bodies + 4 * j, mask=j < n, other=0) - x
        dy = tl.load(bodies + 4 * j + 1, mask=j < n, other=0) - y
        dz = tl.load(bodies + 4 * j + 2, mask=j < n, other=0) - z
        inverse = tl.rsqrt(softening * softening + dx * dx + dy * dy + dz * dz)
        weight = tl.load(bodies + 4 * j + 3, mask=j < n, other=0) * inverse * inverse * inverse
        ax += tl.sum(weight * dx, 0)
        ay += tl.sum(weight * dy, 0)
        az += tl.sum(weight * dz, 0)
        start += TILE
    tl.store(accelerations + 3 * i, ax, mask=i < n)
    tl.store(accelerations + 3 * i + 1, ay, mask=i < n)
    tl.store(accelerations + 3 * i + 2, az, mask=i < n)


def run(job: Job[Params]) -> None:
    a, n = job.arrays, job.shapes["bodies"][0]
    block, tile = (interpreter_block(job.tuning[key], n, 512) for key in ("block", "tile"))
    accelerate[(blocks(n, block),)](a.bodies, a.accelerations, n, job.params.softening, block, tile)
