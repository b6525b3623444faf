"""Packed samples read one at a time by whole programs, and both kinds of unit on sines."""

from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from crosskernel.kit import Buffer, Job, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {
    "warps": (4, 2, 8),
    "voxels": (8, 4, 16),  # Of a thread. They share each read of a sample.
    "tile": (512, 256, 1024),  # Samples a program.
    "sines": (6, 5, 7, 8),  # Of eight samples, how many use the special function units.
}
# The interpreter has no libdevice. It pays by the operation, so it takes many samples abreast.
INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
ABREAST = tl.constexpr(32 if INTERPRETED else 1)
TURN = tl.constexpr(6.28318531)


@triton.jit(do_not_specialize=["samples"])
def pack(k, phi, values, packed, samples, TILE: tl.constexpr):
    # A program turns a tile of samples into records of 2πk, the weight's angle and its size, which
    # is 0 past the last sample. A term is then five multiply-adds, a sine and a cosine.
    m = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = m < samples
    phi_real, phi_imag = tl.load(phi + 2 * m, inside, 0), tl.load(phi + 2 * m + 1, inside, 0)
    d_real, d_imag = tl.load(values + 2 * m, inside, 0), tl.load(values + 2 * m + 1, inside, 0)
    real, imag = phi_real * d_real + phi_imag * d_imag, phi_real * d_imag - phi_imag * d_real
    size, angle = tl.sqrt(real * real + imag * imag), tl.where(real < 0, TURN / 2, 0.0)
    for _ in range(4):  # In place of libdevice's atan2. Each step cubes the error.
        angle += (imag * tl.cos(angle) - real * tl.sin(angle)) / tl.where(size > 1e-18, size, 1)
    for axis in tl.static_range(3):
        tl.store(packed + 5 * m + axis, tl.load(k + 3 * m + axis, inside, 0) * TURN)
    tl.store(packed + 5 * m + 3, angle)
    tl.store(packed + 5 * m + 4, size)


@triton.jit
def by_polynomial(phase):
    # Minimax over a whole turn. Adding 1.5·2^23 rounds to an integer, without the slow unit.
    r = tl.fma(phase, 1 / TURN, 12582912.0 - tl.fma(phase, 1 / TURN, 12582912.0))
    s = r * r
    odd = ((-12.271238 * s + 41.20538) * s - 76.5801) * s + 81.59618
    even = ((-21.076742 * s + 58.794018) * s - 85.27239) * s + 64.92873
    return tl.fma(even * s - 19.738983, s, 0.9999992), ((odd * s - 41.341423) * s + 6.2831826) * r


@triton.jit(do_not_specialize=["first", "stop"])
def add_tiles(
    packed, voxels, sums, first, stop, BLOCK: tl.constexpr, TILE: tl.constexpr, SINES: tl.constexpr
):
    # A program owns a block of voxels and a tile of samples. Triton offers no shared memory, so all
    # its threads read the same record from the cache, and each uses it for several voxels.
    across = tl.cdiv(stop - first, BLOCK)
    i = first + tl.program_id(0) % across * BLOCK + tl.arange(0, BLOCK)
    at = voxels + 3 * tl.minimum(i, stop - 1)
    x, y, z = tl.load(at), tl.load(at + 1), tl.load(at + 2)
    record = packed + tl.program_id(0) // across * TILE * 5
    if INTERPRETED:
        record += 5 * tl.arange(0, ABREAST)[:, None]
    real, imag = tl.zeros_like(x), tl.zeros_like(x)
    for _ in range(TILE // (8 * ABREAST)):
        for j in tl.static_range(8):
            phase = tl.load(record + 3) + tl.load(record) * x
            phase = phase + tl.load(record + 1) * y + tl.load(record + 2) * z
            if j * SINES % 8 >= SINES:
                cosine, sine = by_polynomial(phase)
            elif INTERPRETED:
                cosine, sine = tl.cos(phase), tl.sin(phase)
            else:
                cosine, sine = libdevice.fast_cosf(phase), libdevice.fast_sinf(phase)
            size = tl.load(record + 4)
            real, imag, record = real + size * cosine, imag + size * sine, record + 5 * ABREAST
    if INTERPRETED:
        real, imag = tl.sum(real, 0), tl.sum(imag, 0)
    tl.atomic_add(sums + 2 * i, real, mask=i < stop, sem="relaxed")
    tl.atomic_add(sums + 2 * i + 1, imag, mask=i < stop, sem="relaxed")


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {
        "packed": Buffer((blocks(job.most_rows("k"), job.tuning["tile"]), job.tuning["tile"], 5))
    }


def run(job: Job[Params]) -> dict[str, Any]:
    packed, tile, sines = job.arrays.packed, job.tuning["tile"], job.tuning["sines"]
    options = {"num_warps": job.tuning["warps"], "enable_fp_fusion": True}
    block = 32 * job.tuning["warps"] * job.tuning["voxels"] * (4 if INTERPRETED else 1)

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        tiles = blocks(len(k), tile)
        pack[(tiles,)](k, phi, values, packed, len(k), tile)
        grid = (tiles * blocks(stop - first, block),)
        add_tiles[grid](packed, voxels, sums, first, stop, block, tile, sines, **options)

    return sum_and_solve(job, add)
