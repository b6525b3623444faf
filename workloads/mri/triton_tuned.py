"""Samples packed once, several voxels a thread, and some sines by polynomial.

A program owns a block of voxels, in registers, and goes through a tile of samples one at a time.
Triton gives no access to shared memory, so a first kernel packs the samples into global memory, and
all the threads of a program read the same one from the cache.

The simple kernel spends its time on sines and cosines, and on forming each sample's weight again
for every voxel. Here the weight is formed once, in polar form: a magnitude, and an angle that is
added to the phase. A term is then five multiply-adds, a sine and a cosine.

The GPU's special function units (SFUs) compute fast sines and cosines, but are so few that they
become the limit, while the multiply-add units are half idle. So only `sines` of every eight samples
use the SFUs, and the rest use polynomials.
"""

from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from crosskernel.kit import Buffer, Job, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {
    "warps": (4, 2, 8),
    "voxels": (8, 4, 16),  # Voxels that a thread owns. One read of a sample serves them all.
    "tile": (512, 256, 1024),  # Samples in a program.
    "sines": (6, 5, 7, 8),  # Of eight samples, how many use the special function units.
}
# Without a GPU, Triton's interpreter runs the kernel. It has no libdevice, and an operation costs
# it about the same at any size, so there the loop takes ABREAST samples at once.
INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
ABREAST = tl.constexpr(32 if INTERPRETED else 1)
TURN = tl.constexpr(6.28318531)


@triton.jit(do_not_specialize=["samples"])
def pack(k, phi, values, packed, samples, TILE: tl.constexpr):
    # A program packs a tile of samples, each into a record of five floats: 2πk, and the weight's
    # angle and magnitude. Past the last sample the magnitude is 0, so the term adds nothing.
    m = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = m < samples
    phi_real, phi_imag = tl.load(phi + 2 * m, inside, 0), tl.load(phi + 2 * m + 1, inside, 0)
    d_real, d_imag = tl.load(values + 2 * m, inside, 0), tl.load(values + 2 * m + 1, inside, 0)
    real, imag = phi_real * d_real + phi_imag * d_imag, phi_real * d_imag - phi_imag * d_real
    magnitude, angle = tl.sqrt(real * real + imag * imag), tl.where(real < 0, TURN / 2, 0.0)
    # atan2(imag, real) by iteration, since the interpreter has none. Each step adds the sine of the
    # remaining error, which cubes that error.
    for _ in range(4):
        error = imag * tl.cos(angle) - real * tl.sin(angle)
        angle += error / tl.where(magnitude > 1e-18, magnitude, 1)
    for axis in tl.static_range(3):
        tl.store(packed + 5 * m + axis, tl.load(k + 3 * m + axis, inside, 0) * TURN)
    tl.store(packed + 5 * m + 3, angle)
    tl.store(packed + 5 * m + 4, magnitude)


@triton.jit
def cos_sin_by_polynomial(phase):
    # Sine and cosine by minimax polynomials in r, the phase in whole turns, reduced to [−1/2, 1/2].
    # Floats near 12582912 = 1.5·2^23 have no fraction bits, so adding it rounds to an integer,
    # without the slow rounding instruction.
    r = tl.fma(phase, 1 / TURN, 12582912.0 - tl.fma(phase, 1 / TURN, 12582912.0))
    s = r * r
    odd = ((-12.271238 * s + 41.20538) * s - 76.5801) * s + 81.59618
    even = ((-21.076742 * s + 58.794018) * s - 85.27239) * s + 64.92873
    return tl.fma(even * s - 19.738983, s, 0.9999992), ((odd * s - 41.341423) * s + 6.2831826) * r


@triton.jit(do_not_specialize=["first", "stop"])
def add_tiles(
    packed, voxels, sums, first, stop, BLOCK: tl.constexpr, TILE: tl.constexpr, SINES: tl.constexpr
):
    # The grid has a program for each pair of a tile and a block of voxels, and `across` such
    # blocks.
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
            # False for SINES of every eight samples, evenly spread. It is decided at compile time.
            if j * SINES % 8 >= SINES:
                cosine, sine = cos_sin_by_polynomial(phase)
            elif INTERPRETED:
                cosine, sine = tl.cos(phase), tl.sin(phase)
            else:
                cosine, sine = libdevice.fast_cosf(phase), libdevice.fast_sinf(phase)
            magnitude = tl.load(record + 4)
            real, imag = real + magnitude * cosine, imag + magnitude * sine
            record += 5 * ABREAST
    if INTERPRETED:
        real, imag = tl.sum(real, 0), tl.sum(imag, 0)
    # Other programs add other tiles to the same voxels, so these additions are atomic.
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
