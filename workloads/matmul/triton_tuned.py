"""Tiles fitted to the shape, rows padded for wide loads, and on Hopper the copy engine."""

from functools import cache
from typing import Any, NamedTuple

import triton
from triton.tools.tensor_descriptor import TensorDescriptor

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks, dtypes, interpreter_block

from .parts.kernels_triton import add_parts, multiply, multiply_in_bulk, pad
from .workload import Params

# 0 is whatever suits the shape and the type.
TUNABLE = {
    "rows": (0, 64, 128),
    "columns": (0, 64, 128, 256),
    "depth": (0, 16, 32, 64),
    "warps": (0, 4, 8),
}


class Plan(NamedTuple):
    rows: int  # Of a tile.
    columns: int
    depth: int  # Of a step along k.
    warps: int
    stages: int  # Steps whose loads are in flight, or waiting in shared memory.
    span: int = 0  # The part of k that one program sums.
    bulk: bool = False  # Whether the copy engine moves the tiles.


def uses_tensor_cores(job: Job[Params]) -> bool:
    return job.dtypes["c"] != "float32"


def tile_for(job: Job[Params]) -> Plan:
    (m, n), halves = job.shapes["c"], uses_tensor_cores(job)
    if m <= 64:  # Reading b is the limit, so every multiprocessor keeps much of it in flight.
        return Plan(max(16, triton.next_power_of_2(m)), 64, 128 if halves else 32, 4, 6)
    depth = 64 if halves and job.hardware.capability == 90 else 32
    if m * n < 128 * 128 * job.hardware.processors:  # Large tiles would leave the GPU half idle.
        return Plan(64, 128 if halves else 64, depth, 4, 4)
    return Plan(128, 256, depth, 8, 4) if halves else Plan(128, 128, 16, 4, 3)


def plan_for(job: Job[Params]) -> Plan:
    (m, n), (k, _), hardware = job.shapes["c"], job.shapes["b"], job.hardware
    chosen: dict[str, Any] = {key: value for key, value in job.tuning.items() if value}
    plan = tile_for(job)._replace(**chosen)
    # With too few tiles to fill the GPU, programs share a tile and split k, down to 8 steps each.
    tiles = blocks(m, plan.rows) * blocks(n, plan.columns)
    splits = max(1, min(hardware.processors // tiles, k // (8 * plan.depth)))
    span = blocks(k, splits * plan.depth) * plan.depth
    bulk = hardware.capability == 90 and uses_tensor_cores(job) and m > 64 and splits == 1
    # Shared memory holds the stages and, for the copy engine, half a tile of c.
    room = hardware.shared_bytes // dtypes.to_numpy(job.dtypes["c"]).itemsize
    room -= bulk * plan.rows * plan.columns // 2
    stages = min(plan.stages, room // ((plan.rows + plan.columns) * plan.depth))
    return plan._replace(stages=stages, span=span, bulk=bulk)


def pitch(width: int) -> int:
    """A row's length once padded: to whole cache lines, unless that would add much."""
    step = 64 if width % 8 and width > 512 else 8
    return blocks(width, step) * step


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    buffers = {}
    for name in "ab":
        height, width = job.shapes[name]
        if pitch(width) != width:
            buffers[f"padded_{name}"] = Buffer((height, pitch(width)), job.dtypes[name])
    if (splits := blocks(job.shapes["b"][0], plan_for(job).span)) > 1:
        buffers["parts"] = Buffer((splits, *job.shapes["c"]), "float32")
    return buffers


@cache
def launcher(kernel: Any, sizes: tuple[int, ...], dtype: Any, **options: int) -> TritonLauncher:
    """A launcher for each type and set of sizes, since Triton specialises the kernel on them."""
    return TritonLauncher(kernel, **options)


def aligned(job: Job[Params], name: str) -> Any:
    """That factor, or a padded copy of it."""
    matrix = getattr(job.arrays, name)
    if pitch(width := matrix.shape[1]) == width:
        return matrix
    padded = getattr(job.arrays, f"padded_{name}")
    count, block = padded.numel(), interpreter_block(1024, padded.numel())
    sizes = count, width, pitch(width), block
    launcher(pad, sizes, matrix.dtype)(blocks(count, block), matrix, padded, *sizes)
    return padded


def run(job: Job[Params]) -> None:
    a, b, c, plan = aligned(job, "a"), aligned(job, "b"), job.arrays.c, plan_for(job)
    (m, n), k, (rows, columns, depth) = c.shape, len(b), plan[:3]
    tiles, splits = blocks(m, rows) * blocks(n, columns), blocks(k, plan.span)
    options = {"num_warps": plan.warps, "num_stages": plan.stages}
    if plan.bulk:
        turns, described = blocks(tiles, job.hardware.processors), TensorDescriptor.from_tensor
        a, b = described(a, [rows, depth]), described(b, [depth, columns])
        c = c if n % 8 else described(c, [rows, columns // 2])
        programs = blocks(tiles, turns)
        multiply_in_bulk[(programs,)](a, b, c, m, n, k, rows, columns, depth, turns, **options)
        return
    target = job.arrays.parts if splits > 1 else c
    sizes = m, n, k, a.shape[1], b.shape[1], rows, columns, depth, plan.span
    launcher(multiply, sizes, c.dtype, **options)(tiles * splits, a, b, target, *sizes)
    if splits > 1:
        merged = m * n, splits, (block := interpreter_block(512, m * n))
        launcher(add_parts, merged, c.dtype)(blocks(m * n, block), target, c, *merged)
