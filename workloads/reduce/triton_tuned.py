"""Only enough programs to fill the GPU, each summing many tiles, and a second launch to merge."""

from functools import cache

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks, interpreter_block

from .workload import Params

TUNABLE = {"tile": (4096, 2048, 8192), "warps": (8, 4, 16), "per_processor": (16, 4, 8, 64)}


# A program owns tiles a grid apart, and keeps a sum for each place in a tile, so its threads meet
# only once, at the end. Whole tiles need no mask, which lets the compiler load 16 bytes at a time
# whatever the count is.
@triton.jit
def reduce(terms, partials, count, TILE: tl.constexpr):
    tile, whole, places = tl.program_id(0), count // TILE, tl.arange(0, TILE)
    sums = tl.zeros((TILE,), tl.float64)
    while tile < whole:
        sums += tl.load(terms + tile * TILE + places).to(tl.float64)
        tile += tl.num_programs(0)
    if tile == whole:
        i = tile * TILE + places
        sums += tl.load(terms + i, mask=i < count, other=0).to(tl.float64)
    tl.store(partials + tl.program_id(0), tl.sum(sums))


# Atomics would need the total cleared by a launch that comes first. This one is issued while the
# other runs, and adds in a fixed order.
@triton.jit
def merge(partials, total, programs, PADDED: tl.constexpr):
    i = tl.arange(0, PADDED)
    tl.store(total, tl.sum(tl.load(partials + i, mask=i < programs, other=0)))


@cache
def launchers(sizes: tuple[int, ...], dtype: str) -> tuple[TritonLauncher, TritonLauncher]:
    """A pair for each type and set of sizes, since Triton specialises the kernels on them."""
    return TritonLauncher(reduce, num_warps=sizes[-1]), TritonLauncher(merge, num_warps=8)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    most = job.tuning["per_processor"] * job.hardware.processors
    return {"partials": Buffer((most,), "float64")}


def run(job: Job[Params]) -> None:
    terms, partials, total = job.arrays.terms, job.arrays.partials, job.arrays.total
    count = len(terms)
    tile = interpreter_block(job.tuning["tile"], count // 4)
    programs = min(len(partials), blocks(count, tile))
    sizes = count, tile, programs, job.tuning["warps"]
    launch_reduce, launch_merge = launchers(sizes, job.dtypes["terms"])
    launch_reduce(programs, terms, partials, count, tile)
    launch_merge(1, partials, total, programs, triton.next_power_of_2(programs))
