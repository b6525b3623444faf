"""Tiles fitted to the shape, rows padded for wide loads, and on Hopper the copy engine."""

from typing import Any, NamedTuple

from triton.tools.tensor_descriptor import TensorDescriptor

from crosskernel.kit import Buffer, Job, blocks, interpreter_block

from .parts.kernels_triton import add_parts, multiply, multiply_in_bulk, pad
from .workload import Params

# 0 is whatever suits the shape and the type.
TUNABLE = {
    "rows": (0,),
    "columns": (0,),
    "depth": (0,),
    "stages": (0,),
    "warps": (0,),
    "splits": (0,),
    "bulk": (0,),
    "ctas": (0,),
    "special": (0,),
    "halve": (0,),
    "padblock": (0,),
}


class Plan(NamedTuple):
    rows: int  # Of a tile.
    columns: int
    depth: int  # Of a step along k.
    stages: int  # Steps whose loads are in flight, or waiting in shared memory.
    warps: int
    splits: int = 1  # Programs that share a tile, each with its own part of k.
    bulk: int = -1
    ctas: int = 1
    special: int = 0
    halve: int = 0
    padblock: int = 1024


def uses_tensor_cores(job: Job[Params]) -> bool:
    return job.dtypes["c"] != "float32"


def plan_for(job: Job[Params]) -> Plan:
    plan = (
        Plan(128, 256, 64, 3, 8, bulk=132) if uses_tensor_cores(job) else Plan(128, 128, 32, 3, 8)
    )
    if job.shapes["c"][0] <= 64:
        plan = Plan(16, 64, 256, 4, 4)
    return plan._replace(**{key: value for key, value in job.tuning.items() if value})


def pitch(width: int) -> int:
    """A row's length once padded: to whole 128-byte lines, unless that would add much."""
    step = 64 if width % 8 and width > 512 else 8
    return blocks(width, step) * step


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    buffers = {
        f"padded_{name}": Buffer((height, pitch(width)), job.dtypes[name])
        for name in "ab"
        for height, width in [job.shapes[name]]
        if pitch(width) != width
    }
    if (splits := plan_for(job).splits) > 1:
        buffers["parts"] = Buffer((splits, *job.shapes["c"]), "float32")
    return buffers


def aligned(job: Job[Params], name: str) -> Any:
    matrix = getattr(job.arrays, name)
    if pitch(width := matrix.shape[1]) == width:
        return matrix
    padded = getattr(job.arrays, f"padded_{name}")
    count = padded.numel()
    block = interpreter_block(plan_for(job).padblock, count)
    pad[(blocks(count, block),)](matrix, padded, count, width, pitch(width), block)
    return padded


def run(job: Job[Params]) -> None:
    a, b, c, plan = aligned(job, "a"), aligned(job, "b"), job.arrays.c, plan_for(job)
    (m, n), k, (rows, columns, depth) = c.shape, len(b), plan[:3]
    tiles = blocks(m, rows) * blocks(n, columns)
    options = {"num_warps": plan.warps, "num_stages": plan.stages, "num_ctas": plan.ctas}
    if plan.bulk > 0:
        turns = blocks(tiles, plan.bulk)
        a = TensorDescriptor.from_tensor(a, [rows, depth])
        b = TensorDescriptor.from_tensor(b, [depth, columns])
        if n % 8 == 0:
            c = TensorDescriptor.from_tensor(c, [rows, columns >> plan.halve])
        multiply_in_bulk[(blocks(tiles, turns),)](
            a, b, c, m, n, k, rows, columns, depth, turns, plan.halve, **options
        )
        return
    span = blocks(k, plan.splits * depth) * depth
    splits = blocks(k, span)
    target = job.arrays.parts if splits > 1 else c
    sizes = m, n, k, a.shape[1], b.shape[1], rows, columns, depth, span
    multiply[(tiles * splits,)](a, b, target, *sizes, **options)
    if splits > 1:
        block = interpreter_block(512, m * n)
        add_parts[(blocks(m * n, block),)](target, c, m * n, splits, block)
