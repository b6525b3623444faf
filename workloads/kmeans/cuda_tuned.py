"""Two launches a pass, with a kernel for each regime: points in registers, wide rows through shared
memory, and a tensor-core filter whose near ties are settled in float32."""

from dataclasses import dataclass
from typing import Any

from crosskernel.backends.cuda import Kernels
from crosskernel.core.errors import Unavailable
from crosskernel.core.job import Job, blocks
from crosskernel.core.problem import Buffer

from .lloyd import lloyd
from .workload import Params

TUNABLE = {
    "block": (128, 64, 256),
    "points": (4, 1, 2, 8),  # For each thread, of short points.
    "strips": (2, 1, 4),  # Of 16 rows for each warp, on tensor cores.
    "tile": (32, 64),  # Centres in shared memory at a time, on tensor cores.
    "classes": (16, 8, 32),
    "threads": (0,),
    "table": (8192,),
    "narrowest": (16,),
}
NARROW, WIDE, PRODUCT = range(3)
STATIC_SHARED_FLOATS = 12_000  # 48 KiB, which every card gives a block unasked.
MAX_SUMMED_ROWS = 16_384  # By one block in float32.
MAX_K = 1 << 22  # The index must fit among a score's low bits.
kernels = Kernels(__file__)


@dataclass(frozen=True)
class Plan:
    constants: dict[str, int]
    padded_k: int
    prepared_floats: int
    block_rows: int


def plan(job: Job[Params]) -> Plan:
    k, d = job.shapes["start"]
    block, tuning = job.tuning["block"], job.tuning
    if d <= tuning["narrowest"]:
        padded_k, points = 8 * blocks(k, 8), min(tuning["points"], 64 // d)
        prepared = padded_k * (2 * d + 1)
        room = (STATIC_SHARED_FLOATS - prepared) // (k * (d + 1))
        lanes = (
            0
            if room < 1
            else 1 << max(1, min(room, 32, tuning["table"] // (k * (d + 1)))).bit_length() - 1
        )
        own = {"REGIME": NARROW, "POINTS": points, "LANES": lanes}
        rows, threads = block * points, 512
    elif d <= 128 and k <= 16:
        block = min(block, 32 * ((STATIC_SHARED_FLOATS - k * (d + 4)) // (32 * (d + 4))))
        padded_k, prepared, own, rows, threads = k, k * d, {"REGIME": WIDE}, block, 512
    else:
        tile, classes, slabs = tuning["tile"], tuning["classes"], blocks(d, 128)
        padded_k = tile * blocks(k, tile)
        prepared = padded_k * (1 + 16 * slabs * blocks(d, 32 * slabs))
        own = {"REGIME": PRODUCT, "TILE": tile, "CLASSES": classes, "STRIPS": tuning["strips"]}
        own["INDEX_BITS"] = (padded_k // classes - 1).bit_length()
        rows, threads = block // 2 * tuning["strips"], 384
    copies = max(1, min(16, (1 << 16) // (k * d)))
    resident = max(1, (tuning["threads"] or threads) // block)
    shared = {"D": d, "K": k, "COPIES": copies, "BLOCK": block, "RESIDENT": resident}
    return Plan(own | shared, padded_k, prepared, rows)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return plan(job).constants["REGIME"] == PRODUCT


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (k, d), chosen = job.shapes["start"], plan(job)
    if k > MAX_K:
        raise Unavailable(f"k={k:,} is above its limit of {MAX_K:,}")
    return {
        "sums": Buffer((chosen.constants["COPIES"], k, d + 1), "float64"),
        "frame": Buffer((d + 1,)),
        "prepared": Buffer((chosen.prepared_floats,)),
        "changed": Buffer((1,), "int32"),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, chosen, processors = job.arrays, plan(job), job.hardware.processors
    module = kernels(**chosen.constants)
    regime, block, resident = (chosen.constants[key] for key in ("REGIME", "BLOCK", "RESIDENT"))

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        grid = blocks(n, chosen.block_rows)
        rest = (a.frame, a.prepared, labels, a.sums, a.changed, mark, n)
        if regime == PRODUCT:
            module.assign_product[grid, block](points, a.centres, *rest)
            return
        # Whole waves of blocks that stay resident, so that few sets of sums are flushed.
        wave = processors * resident
        grid = min(grid, wave * blocks(n, wave * MAX_SUMMED_ROWS))
        (module.assign_narrow if regime == NARROW else module.assign_wide)[grid, block](
            points, *rest
        )

    def update(first: bool = False) -> None:
        module.update[chosen.padded_k, 32](
            a.start, a.centres, a.chosen_by, a.sizes, a.sums, a.frame, a.prepared, first
        )

    def measure(points: Any, labels: Any) -> None:
        module.measure[4 * processors, 256](points, a.centres, labels, a.inertia, len(points))

    module.begin[1, 256](a.start, a.frame, a.changed, a.inertia)
    update(first=True)
    return lloyd(job, assign, update, measure)
