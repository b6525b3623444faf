"""The fused kernel is fitted to the shape, with points in registers or on tensor cores.

The shape picks one of three assign kernels, or regimes: `narrow` for points of few columns, `few`
for few centres, and `product`, on tensor cores, for the rest. Each is a header in parts/.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from crosskernel.kit import Buffer, Job, Kernels, Unavailable, blocks, require_listed

from .lloyd import lloyd
from .workload import Params

TUNABLE = {
    "block": (128, 64, 256),  # Threads. `narrow` and `wgmma` double it, so more share a table.
    "points": (4, 1, 2, 8),  # `narrow`: the points that a thread holds.
    "classes": (32, 8, 16, 64),  # `product`: more cost registers; fewer cost instructions.
    "wgmma": (1, 0),  # `product`: whether to use Hopper's instruction. Without it, these two:
    "strips": (2, 1, 4),  # The strips of 16 points that a warp holds.
    "tile": (32, 64),  # The centres in shared memory at a time.
}
NARROW, FEW, PRODUCT = range(3)
HEADERS = {
    NARROW: ["parts/narrow.cuh"],
    FEW: ["parts/few.cuh"],
    PRODUCT: ["parts/product.cuh", "parts/tensor_cores.cuh"],
}
SHARED_FLOATS = 12_000  # Within the 48 KiB that every card gives a block unasked.
TABLE_FLOATS = 8_192  # A larger table of sums costs more to clear and flush than it saves.
MAX_SUMMED_ROWS = 16_384  # The most rows that one block adds up in float32.
MAX_K = 1 << 22  # `product` keeps part of a centre's index in a score's low bits.
kernels = Kernels(__file__)


@dataclass(frozen=True)
class Plan:
    regime: int
    constants: dict[str, int]
    padded_k: int
    prepared_floats: int
    block: int
    block_rows: int
    threads: int  # Resident on a multiprocessor at once. More means fewer registers for each.


def plan_narrow(k: int, d: int, tuning: Mapping[str, int]) -> Plan:
    padded_k, block, points = 8 * blocks(k, 8), 2 * tuning["block"], min(tuning["points"], 64 // d)
    prepared, cells = padded_k * (2 * d + 1), k * (d + 1)
    sets = min(32, (SHARED_FLOATS - prepared) // cells, max(1, TABLE_FLOATS // cells))
    constants = {"POINTS": points, "LANES": 2 ** (sets.bit_length() - 1) if sets > 0 else 0}
    threads = 1024 if d * points <= 12 else 512
    return Plan(NARROW, constants, padded_k, prepared, block, block * points, threads)


def plan_few(k: int, d: int, tuning: Mapping[str, int], shared_bytes: int) -> Plan:
    thread_floats, centre_floats = 2 * (d + 4 * (d % 8 == 0)), k * (d + 3)
    block = min(tuning["block"], (SHARED_FLOATS - centre_floats) // thread_floats // 32 * 32)
    resident = shared_bytes // (4 * (block * thread_floats + centre_floats) + 1024)
    return Plan(FEW, {}, k, k * d, block, block, min(768, block * resident))


def plan_product(k: int, d: int, tuning: Mapping[str, int], capability: int) -> Plan:
    block, strips, tile, threads = tuning["block"], tuning["strips"], tuning["tile"], 384
    if wgmma := capability == 90 and tuning["wgmma"]:
        block, strips, tile, threads = 2 * block, 1, 64, 512
    padded_k, slabs, classes = tile * blocks(k, tile), blocks(d, 128), min(tile, tuning["classes"])
    prepared = padded_k * (1 + 16 * slabs * blocks(d, 32 * slabs))
    constants = {"TILE": tile, "CLASSES": classes, "STRIPS": strips, "WGMMA": int(wgmma)}
    constants["INDEX_BITS"] = (padded_k // classes - 1).bit_length()
    return Plan(PRODUCT, constants, padded_k, prepared, block, block // 2 * strips, threads)


def plan(job: Job[Params]) -> Plan:
    k, d = job.shapes["start"]
    if d <= 16:
        return plan_narrow(k, d, job.tuning)
    if d <= 128 and k <= 16:
        return plan_few(k, d, job.tuning, job.hardware.shared_bytes)
    return plan_product(k, d, job.tuning, job.hardware.capability)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return plan(job).regime == PRODUCT


def unused_files(job: Job[Params]) -> list[str]:
    return [name for regime in HEADERS if regime != plan(job).regime for name in HEADERS[regime]]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (k, d), chosen = job.shapes["start"], plan(job)
    if k > MAX_K:
        raise Unavailable(f"k={k:,} is above its limit of {MAX_K:,}")
    require_listed(job.tuning, TUNABLE)
    copies = max(1, min(16, (1 << 16) // (k * d)))  # Every pass merges them all.
    return {
        "sums": Buffer((copies, k, d + 1), "float64"),
        "frame": Buffer((d + 1,)),
        "prepared": Buffer((chosen.prepared_floats,)),
        "changed": Buffer((1,), "int32"),
    }


def run(job: Job[Params]) -> dict[str, int]:
    a, chosen, processors = job.arrays, plan(job), job.hardware.processors
    (k, d), regime, block = job.shapes["start"], chosen.regime, chosen.block
    resident = max(1, chosen.threads // block)
    module = kernels(
        D=d,
        K=k,
        COPIES=len(a.sums),
        REGIME=regime,
        BLOCK=block,
        RESIDENT=resident,
        **chosen.constants,
    )

    backwards = cycle((0, 1))

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = len(points)
        grid = blocks(n, chosen.block_rows)
        rest = (a.frame, a.prepared, labels, a.sums, a.changed, mark, n)
        if regime == PRODUCT:
            module.assign_product[grid, block](points, a.centres, *rest)
            return
        # Launch only as many blocks as the card holds at once (a wave), and let each loop over
        # rows, because a block pays to flush its sums. Add waves only to respect MAX_SUMMED_ROWS.
        wave = processors * resident
        grid = min(grid, wave * blocks(n, wave * MAX_SUMMED_ROWS))
        if regime == NARROW:
            module.assign_narrow[grid, block](points, *rest)
        else:
            module.assign_few[grid, block](points, *rest, next(backwards))

    def update(first: bool = False) -> None:
        module.update[chosen.padded_k, 32](
            a.start, a.centres, a.chosen_by, a.sizes, a.sums, a.frame, a.prepared, first
        )

    def measure(points: Any, labels: Any) -> None:
        module.measure[8 * processors, 256](points, a.centres, labels, a.inertia, len(points))

    module.begin[1, 256](a.start, a.frame, a.changed, a.inertia)
    update(first=True)
    return lloyd(job, assign, update, measure, a.sums)
