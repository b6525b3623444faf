"""Pairs as a tiled product of bit matrices; longer itemsets with their parents in registers."""

import taichi as ti

from crosskernel.kit import Arrays, Job, TaichiLauncher, blocks

from .levels import Level, mine, parts_for
from .workload import WORDS, Params

GPU_ONLY = True
TUNABLE = {
    "block": (256, 512, 128),  # Threads. Their warps share a slab of baskets through the L1 cache.
    "depth": (16, 8),  # Groups in a slab. A lane holds one word of each.
    "blocks": (32, 8, 128),  # Blocks for each multiprocessor, if there is that much work.
}
SIDE = 16  # A block owns SIDE × SIDE pairs: 2×4 warps with 8×4 each.

Baskets = ti.types.ndarray(ti.i32, 3)  # Indexed as if flat, which saves two multiplications a load.
Itemsets = ti.types.ndarray(ti.i32, 2)
Counts = ti.types.ndarray(ti.i32, 1)


@ti.func
def count_carries(ones, first, second):
    # A population count takes as long as four logical operations, so a carry-save adder halves
    # their number. Each bit of `ones` is the low bit of a running count. Two words are added to it,
    # and only the carries, each worth 2, are counted. The total is 2 × carries + the bits left in
    # `ones`.
    # Returns the new `ones` and the number of carries. Of the ways to write the carry, this one
    # compiles to the fewest instructions.
    half = ones ^ first
    return half ^ second, ti.math.popcnt(ones ^ (half & (ones ^ second)))


@ti.func
def from_lane(value, lane):
    return ti.simt.warp.shfl_sync_i32(ti.u32(0xFFFFFFFF), value, lane)


@ti.func
def warp_sum(value):
    total = value
    for step in ti.static((16, 8, 4, 2, 1)):
        total += ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), total, step)
    return total


@ti.func
def load(baskets: ti.template(), starts, item):
    return ti.Vector([baskets[0, 0, starts[d] + item * WORDS] for d in ti.static(range(starts.n))])


@TaichiLauncher
@ti.kernel
def count_pairs(
    baskets: Baskets, itemsets: Itemsets, counts: Counts, frequent: ti.i32, parts: ti.i32
):
    # Level 2, whose candidates are all pairs of the frequent items. Their counts are the upper
    # triangle of a matrix product, with AND for multiplying and a population count for adding, so
    # it is tiled like one. A warp owns 8×4 pairs, so 12 loads serve 32 candidates. Each lane takes
    # one word of each of two groups at a time.
    across = (frequent + SIDE - 1) // SIDE
    ti.loop_config(block_dim=256)
    for thread in range(parts * across * across * 256):
        lane, warp, square = thread & 31, thread >> 5 & 7, thread >> 8
        top = square // across % across * SIDE + (warp >> 2) * 8
        left = square % across * SIDE + (warp & 3) * 4
        if top < left + 3 and left < frequent:
            # The warp's 8 row items, then its 4 column items. The candidates begin (a, b), (a, c),
            # (a, d), so they list the frequent items in order.
            item = ti.Vector.zero(ti.i32, 12)
            for i in ti.static(range(12)):
                rank = ti.min(top + i if ti.static(i < 8) else left + i - 8, frequent - 1)
                item[i] = itemsets[0, ti.max(2 * rank - 1, 0)]
            ones, twos = ti.Vector.zero(ti.i32, 32), ti.Vector.zero(ti.i32, 32)
            groups, items, _ = baskets.shape
            group = square // (across * across) * 2
            while group < groups:
                starts = ti.Vector([group, ti.min(group + 1, groups - 1)]) * items * WORDS + lane
                valid = ti.Vector([-1, ti.select(group + 1 < groups, -1, 0)])
                columns = ti.Matrix.rows(
                    [load(baskets, starts, item[8 + j]) & valid for j in ti.static(range(4))]
                )
                for i in ti.static(range(8)):
                    row = load(baskets, starts, item[i])
                    for j in ti.static(range(4)):
                        ones[4 * i + j], carried = count_carries(
                            ones[4 * i + j], row[0] & columns[j, 0], row[1] & columns[j, 1]
                        )
                        twos[4 * i + j] += carried
                group += 2 * parts
            # Sum the 32 counts over the warp, leaving pair p's with lane p. At each step a lane
            # keeps half of its sums and sends the other half away: 31 shuffles in place of 160.
            sums = 2 * twos + ti.math.popcnt(ones)
            for step in ti.static((16, 8, 4, 2, 1)):
                for k in ti.static(range(step)):
                    kept = ti.select(lane & step, sums[k + step], sums[k])
                    sums[k] = kept + from_lane(sums[k] + sums[k + step] - kept, lane ^ step)
            a, b = top + (lane >> 2), left + (lane & 3)
            # The place of the pair in the upper triangle, row by row, is its candidate's number.
            if a < b < frequent:
                ti.atomic_add(counts[(a * (2 * frequent - a - 3) >> 1) + b - 1], sums[0])


@TaichiLauncher
@ti.kernel
def count_runs(
    baskets: Baskets,
    itemsets: Itemsets,
    counts: Counts,
    parts: ti.i32,
    block: ti.template(),
    depth: ti.template(),
):
    # Every other level. A warp owns a run of 32 candidates and counts them in turn, over a slab of
    # baskets. Candidates are sorted, so neighbours mostly differ only in their last item. The AND
    # of all items but the last (the parent), and of all but the last two (the grandparent), stay in
    # registers until they change. So a candidate costs about two loads a word, however many items
    # it has.
    padded = (itemsets.shape[0] + block - 1) // block * block
    ti.loop_config(block_dim=block)
    for thread in range(parts * padded):
        groups, items, _ = baskets.shape
        candidates, size = itemsets.shape
        lane, first = thread & 31, thread % padded & -32
        length, own = ti.min(32, candidates - first), ti.min(first + lane, candidates - 1)
        # Each lane reads one candidate, and compares it with the one before. `changed` has bit 1
        # set for a new grandparent, and bit 0 for a new penultimate item. Item 0 is in every
        # basket, so it stands in for an item that a short candidate lacks.
        last, penultimate, changed = itemsets[own, size - 1], 0, ti.select(lane == 0, 2, 0)
        for j in range(size - 1):
            penultimate = itemsets[own, j]
            if penultimate != itemsets[ti.max(own - 1, 0), j]:
                changed |= ti.select(j < size - 2, 2, 1)
        count, slab = 0, thread // padded * depth
        while slab < groups:
            group = ti.Vector([slab + d for d in ti.static(range(depth))])
            starts = ti.min(group, groups - 1) * items * WORDS + lane
            grandparent, parent = ti.Vector.zero(ti.i32, depth), ti.Vector.zero(ti.i32, depth)
            for turn in range(length):
                change = from_lane(changed, turn)
                if change > 1:
                    grandparent = (group - groups) >> 31  # All ones, or 0 past the last group.
                    for j in range(size - 2):
                        grandparent &= load(baskets, starts, itemsets[first + turn, j])
                if change:
                    parent = grandparent & load(baskets, starts, from_lane(penultimate, turn))
                joint, ones, twos = parent & load(baskets, starts, from_lane(last, turn)), 0, 0
                for d in ti.static(range(0, depth, 2)):
                    ones, carried = count_carries(ones, joint[d], joint[d + 1])
                    twos += carried
                count += ti.select(lane == turn, warp_sum(2 * twos + ti.math.popcnt(ones)), 0)
            slab += parts * depth
        if lane < length:
            ti.atomic_add(counts[own], count)


def run(job: Job[Params]) -> Arrays:
    block, depth = job.tuning["block"], job.tuning["depth"]

    def count(level: Level) -> None:
        candidates, size = level.itemsets.shape
        for (baskets,) in job.chunks(job.arrays.baskets):
            groups, shared = baskets.shape[0], (baskets, level.itemsets, level.counts)
            if size == 2:
                across = blocks(level.items, SIDE)
                parts = parts_for(job, across * (across + 1) // 2, blocks(groups, 32))
                count_pairs(*shared, level.items, parts)
            else:
                parts = parts_for(job, blocks(candidates, block), blocks(groups, depth))
                count_runs(*shared, parts, block, depth)

    return mine(job, count)
