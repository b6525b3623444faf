"""Loads overlap arithmetic, in a kernel chosen for the type, the shape and the card."""

import math
from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes, require_listed, tensor_map

from .parts.tilings_cuda import PTX_TYPES, Tiling, fits_tensor_cores
from .workload import Params

TUNABLE = {"band": (8, 4, 16), "wgmma": (1, 0), "cluster": (2, 1), "warps": (16, 8)}
PIPELINE = ("parts/pipeline.cuh", "parts/patch.cuh", "parts/order.cuh")
HEADERS = {
    "THREAD_TILES": ("parts/thread_tiles.cuh", *PIPELINE),
    "WARP_TILES": ("parts/warp_tiles.cuh", "parts/mma.cuh", *PIPELINE),
    "WGMMA": ("parts/wgmma.cuh", "parts/hopper.cuh", "parts/order.cuh"),
    "SKINNY": ("parts/skinny.cuh", "parts/mma.cuh"),
}
SKINNY_ROWS = 32  # Each 16 rows read all of b, though mostly from the L2 cache.
LARGE = Tiling(128, 128, depth=8, own_m=16, own_n=8, threads=128, resident=2)
SMALL = Tiling(64, 64, depth=16, own_m=4, own_n=4, threads=256, resident=2)
BY_WARPS = Tiling(128, 128, depth=32, own_m=64, own_n=32, threads=256, resident=1)
kernels = Kernels(__file__)


def regime(job: Job[Params]) -> str:
    if not fits_tensor_cores(job):
        return "THREAD_TILES"
    if job.shapes["a"][0] <= SKINNY_ROWS:
        return "SKINNY"
    return "WGMMA" if job.hardware.capability == 90 and job.tuning["wgmma"] else "WARP_TILES"


def uses_tensor_cores(job: Job[Params]) -> bool:
    return fits_tensor_cores(job)


def unused_files(job: Job[Params]) -> list[str]:
    others = {name for names in HEADERS.values() for name in names} - set(HEADERS[regime(job)])
    return sorted(others) + ([] if scratch(job) else ["parts/pad.cuh"])


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    """Padded copies. The tensor cores are fed 16 bytes at a time, from rows aligned to that."""
    require_listed(job.tuning, TUNABLE)
    copies = {}
    for name in "ab":
        rows, columns = job.shapes[name]
        if fits_tensor_cores(job) and columns % 8:
            unit = 64 if columns > 512 else 8  # Whole cache lines, where that adds little.
            width = blocks(columns, unit) * unit
            copies[f"padded_{name}"] = Buffer((rows, width), job.dtypes[name])
    return copies


def run(job: Job[Params]) -> None:
    {"WGMMA": run_specialised, "SKINNY": run_skinny}.get(regime(job), run_pipelined)(job)


def prepare(job: Job[Params], **macros: int) -> tuple[Kernels, Any, Any]:
    """The compiled kernels, and a and b as they want them."""
    arrays, dtype = vars(job.arrays), job.dtypes["c"]
    padded = [name for name in "ab" if f"padded_{name}" in arrays]
    macros |= {regime(job): 1, "PADS": bool(padded), "BAND": job.tuning["band"]}
    compiled = kernels(T=dtypes.to_cuda(dtype), PTX_T=PTX_TYPES.get(dtype, 0), **macros)
    for name in padded:
        matrix, copy = arrays[name], arrays[f"padded_{name}"]
        compiled.pad[blocks(copy.size, 8 * 256), 256](matrix, copy, *matrix.shape, copy.shape[1])
    return compiled, arrays.get("padded_a", arrays["a"]), arrays.get("padded_b", arrays["b"])


def run_pipelined(job: Job[Params]) -> None:
    (m, k), n = job.shapes["a"], job.shapes["b"][1]
    if fits_tensor_cores(job):
        tiling, pack = BY_WARPS, 8
    else:  # Small tiles, if large ones would leave multiprocessors idle.
        tiling = LARGE if LARGE.tiles(m, n) >= job.hardware.processors else SMALL
        pack = math.gcd(4, k, n)
    compiled, a, b = prepare(job, PACK=pack, **tiling.macros())
    launch = compiled.pipelined[tiling.tiles(m, n), tiling.threads]
    launch(a, b, job.arrays.c, m, n, k, a.shape[1], b.shape[1])


def run_skinny(job: Job[Params]) -> None:
    (m, k), n, warps = job.shapes["a"], job.shapes["b"][1], job.tuning["warps"]
    compiled, a, b = prepare(job, WARPS=warps)
    launch = compiled.skinny[blocks(m, 16) * blocks(n, 64), 32 * warps]
    launch(a, b, job.arrays.c, m, n, k, a.shape[1], b.shape[1])


def run_specialised(job: Job[Params]) -> None:
    (m, k), n, c = job.shapes["a"], job.shapes["b"][1], job.arrays.c
    cluster, aligned = job.tuning["cluster"], n % 8 == 0
    shared_bytes = 229_440  # The kernel asserts that this is the size of its struct Shared.
    compiled, a, b = prepare(job, CLUSTER=cluster, ALIGNED=aligned, SHARED_BYTES=shared_bytes)
    a_map, b_map = tensor_map(a, (128, 64)), tensor_map(b, (64, 64))
    c_map = tensor_map(c, (16, 64)) if aligned else b_map  # Unless aligned, it is not used.
    clusters = min(blocks(m, 128 * cluster) * blocks(n, 256), job.hardware.processors // cluster)
    launch = compiled.specialised[clusters * cluster, 288, shared_bytes]
    launch(a_map, b_map, c_map, c, m, n, k)
