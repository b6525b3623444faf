"""Pairs as a tiled product of bit matrices; longer itemsets with their parents in registers."""

from crosskernel.kit import Arrays, Job, Kernels, blocks

from .levels import Level, mine, parts_for
from .workload import Params

TUNABLE = {
    "block": (256, 512, 128),  # Threads. Their warps share a slab of baskets through the L1 cache.
    "depth": (4, 2, 8),  # A lane's 16-byte loads for each item. A slab is 4 × depth groups.
    "blocks": (32, 8, 128),  # Blocks for each multiprocessor, if there is that much work.
}
PAIR_BLOCK, SIDE = 256, 16  # A block owns SIDE × SIDE pairs: 2×4 warps with 8×4 each.
kernels = Kernels(__file__)


def run(job: Job[Params]) -> Arrays:
    block, depth = job.tuning["block"], job.tuning["depth"]
    built = kernels(BLOCK=block, DEPTH=depth)

    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        for (baskets,) in job.chunks(job.arrays.baskets):
            groups, items, _ = baskets.shape
            shared = (baskets, level.itemsets, level.counts, groups, items)
            if size == 2:
                across = blocks(level.items, SIDE)
                grid = (
                    across,
                    across,
                    parts_for(job, across * (across + 1) // 2, blocks(groups, 32)),
                )
                built.count_pairs[grid, PAIR_BLOCK](*shared, level.items)
            else:
                runs = blocks(candidates, block)
                grid = (runs, parts_for(job, runs, blocks(groups, 4 * depth)), 1)
                built.count_runs[grid, block](*shared, candidates, size)

    return mine(job, count)
