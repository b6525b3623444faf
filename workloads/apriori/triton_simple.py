"""A program per tile of candidates and part of the baskets, which gathers every item's words."""

import triton
import triton.language as tl

from crosskernel.kit import Arrays, Job, blocks, interpreter_block

from .levels import Level, mine
from .parts.popcount_triton import popcount
from .workload import WORDS, Params

TUNABLE = {"block": (64, 32, 128), "parts": (64, 16, 256)}


@triton.jit(do_not_specialize=["groups", "items", "candidates", "size"])
def count_level(
    baskets,
    itemsets,
    counts,
    groups,
    items,
    candidates,
    size,
    BLOCK: tl.constexpr,
    WORDS: tl.constexpr,
):
    # A program owns a tile of candidates by one group's words, and moves it over its part of the
    # groups. Each row of a load is one cache line.
    candidate = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    real, word = candidate < candidates, tl.arange(0, WORDS)
    totals, group = tl.zeros((BLOCK, WORDS), tl.int32), tl.program_id(1)
    while group < groups:
        joint, j = tl.full((BLOCK, WORDS), -1, tl.int32), 0
        while j < size:
            item = tl.load(itemsets + candidate * size + j, mask=real, other=0)
            joint &= tl.load(baskets + (group * items + item[:, None]) * WORDS + word)
            j += 1
        totals += popcount(joint)
        group += tl.num_programs(1)
    tl.atomic_add(counts + candidate, tl.sum(totals, 1), mask=real, sem="relaxed")


def run(job: Job[Params]) -> Arrays:
    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        block = interpreter_block(job.tuning["block"], candidates, 4096)
        for (baskets,) in job.chunks(job.arrays.baskets):
            groups, items, _ = baskets.shape
            count_level[blocks(candidates, block), min(groups, job.tuning["parts"])](
                baskets, level.itemsets, level.counts, groups, items, candidates, size, block, WORDS
            )

    return mine(job, count)
