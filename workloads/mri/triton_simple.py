"""A program per block of voxels, which walks the samples a tile at a time."""

from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks

from .sums import sum_and_solve
from .workload import Params

TUNABLE = {"block": (128, 32, 64, 256), "tile": (8, 4, 16)}


@triton.jit(do_not_specialize=["samples", "first", "stop"])
def add_terms(
    k, phi, values, voxels, sums, samples, first, stop, BLOCK: tl.constexpr, TILE: tl.constexpr
):
    # A program owns a block of voxels. It forms their phases with a tile of samples by
    # broadcasting, and sums the terms along the samples.
    i = first + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(voxels + 3 * i, mask=i < stop, other=0)
    y = tl.load(voxels + 3 * i + 1, mask=i < stop, other=0)
    z = tl.load(voxels + 3 * i + 2, mask=i < stop, other=0)
    total_real = tl.load(sums + 2 * i, mask=i < stop, other=0)
    total_imag = tl.load(sums + 2 * i + 1, mask=i < stop, other=0)
    start = 0
    while start < samples:
        m = start + tl.arange(0, TILE)[:, None]
        inside = m < samples
        phi_real, phi_imag = tl.load(phi + 2 * m, inside, 0), tl.load(phi + 2 * m + 1, inside, 0)
        d_real, d_imag = tl.load(values + 2 * m, inside, 0), tl.load(values + 2 * m + 1, inside, 0)
        real, imag = phi_real * d_real + phi_imag * d_imag, phi_real * d_imag - phi_imag * d_real
        turns = tl.load(k + 3 * m, inside, 0) * x + tl.load(k + 3 * m + 1, inside, 0) * y
        phase = 6.28318531 * (turns + tl.load(k + 3 * m + 2, inside, 0) * z)
        sine, cosine = tl.sin(phase), tl.cos(phase)
        total_real += tl.sum(real * cosine - imag * sine, 0)
        total_imag += tl.sum(real * sine + imag * cosine, 0)
        start += TILE
    tl.store(sums + 2 * i, total_real, mask=i < stop)
    tl.store(sums + 2 * i + 1, total_imag, mask=i < stop)


def run(job: Job[Params]) -> dict[str, Any]:
    block, tile = job.tuning["block"], job.tuning["tile"]
    if triton.knobs.runtime.interpret:  # It pays by the operation, not the element.
        block, tile = 8 * block, 32 * tile

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        grid = (blocks(stop - first, block),)
        add_terms[grid](k, phi, values, voxels, sums, len(k), first, stop, block, tile)

    return sum_and_solve(job, add)
