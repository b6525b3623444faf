# mypy: ignore-errors
"""A block owns one query, and turns its skimmed minima into its exact list:

1. Find a cutoff. The k groups with the least minima hold k different references, so the k-th
   neighbour is no further than the k-th least minimum.
2. Choose the groups whose minimum is within the cutoff. Usually these are few more than k.
3. Measure their references exactly. Those within the cutoff join a pool in shared memory.
4. Sort the pool, and write its first k.

A key packs a distance into the high 32 bits and a reference's index into the low. Floats that are
not negative order as their bits do, so the least key is the nearest reference, and the lowest index
on a tie.
"""

import taichi as ti
from taichi.lang.simt import block

from .layout_taichi import AHEAD, FAR, measure

INFINITY = 0x7F800000  # Its bits.
FEW_KEYS = 64
Ref = ti.template()  # An argument that is passed by reference, or known while compiling.


@ti.func
def key_of(bits, index):
    return ti.i64(bits & 0x7FFFFFFF) << 32 | ti.i64(ti.u32(index))


@ti.func
def bits_of(distance):
    return ti.bit_cast(distance, ti.i32)


@ti.func
def distance_of(key):
    return ti.bit_cast(ti.i32(key >> 32), ti.f32)


@ti.func
def sort(keys: Ref, count, t, threads: Ref):
    """Sorts keys in shared memory; the whole block must call it. Up to FEW_KEYS, a thread finds its
    key's place by counting the smaller keys. More go through a bitonic network, in the form whose
    every exchange puts the lesser key first, which needs no padding to a power of two."""
    if count <= FEW_KEYS:
        block.sync()
        own, place = keys[min(t, count - 1)], 0
        for j in range(count if t < count else 0):
            place += ti.i32(keys[j] < own + ti.i32(j < t))
        block.sync()
        if t < count:
            keys[place] = own
    size, step = 2, 1
    while count > FEW_KEYS and size < 2 * count:
        block.sync()
        i = t
        while i < count:
            j = i ^ (size - 1 if 2 * step == size else step)
            if i < j < count:
                own, other = keys[i], keys[j]
                keys[i], keys[j] = min(own, other), max(own, other)
            i += threads
        step >>= 1
        if step == 0:
            size, step = 2 * size, size
    block.sync()


@ti.func
def widen(x, squared_norm, d: Ref):
    """The error bound of groups.py, for float32 coordinates."""
    epsilon, underflow = ti.static((d + 8) * 2.0**-21, d**0.5 * 2.0**-61)
    rounding = 2.0**-22 * ti.sqrt(squared_norm) + underflow
    return (ti.sqrt(x * x + 3 * epsilon * squared_norm) + rounding) * (1 + 2.0**-22 + 2 * epsilon)


@ti.func
def find_kth_least(
    minima: Ref, b: Ref, groups: Ref, bucket_minima: Ref, counts: Ref, t: Ref, layout: Ref
):
    """Resets `counts`, and leaves in counts[2] an upper bound on the k-th least of minima[b].

    The groups are dealt into buckets. The bound is the k-th least of the buckets' minima, which is
    far cheaper to find than that of the groups', and seldom larger.
    """
    k, buckets, threads = ti.static(layout.k, layout.buckets, layout.settlers)
    for turn in range((buckets - t + threads - 1) // threads):
        bucket, least = turn * threads + t, FAR * FAR
        for i in range((layout.groups + buckets - 1) // buckets):
            value = minima[b, min(bucket + i * buckets, groups - 1)]
            least = min(least, ti.select(bucket + i * buckets < groups, value, least))
        bucket_minima[bucket] = bits_of(least) & 0x7FFFFFFF
    if t == 0:
        counts[0], counts[1], counts[2] = k, 0, 0
    block.sync()
    # The k-th least is the greatest with fewer than k below it.
    for turn in range((buckets - t + threads - 1) // threads):
        own, below = bucket_minima[turn * threads + t], 0
        for other in range(buckets):
            below += ti.i32(bucket_minima[other] < own)
        if below < k:
            ti.atomic_max(counts[2], own)


@ti.func
def choose_groups(
    minima: Ref, b: Ref, groups: Ref, limit: Ref, chosen: Ref, counts: Ref, t: Ref, layout: Ref
):
    """Appends to `chosen` the groups whose minimum is at most `limit`. A thread first marks its
    groups in a bit mask, so that no load waits for an atomic."""
    threads = ti.static(layout.settlers)
    near = ti.u64(0)
    for i in range(layout.groups // threads):
        near |= ti.u64(minima[b, min(i * threads + t, groups - 1)] <= limit) << i
    g = t
    while near != 0 and g < groups:
        if near & 1:
            chosen[ti.atomic_add(counts[1], 1)] = ti.i16(g)
        near, g = near >> 1, g + threads


@ti.func
def add_to_pool(
    references: Ref,
    queries: Ref,
    q: Ref,
    rows: Ref,
    pending: Ref,
    first: Ref,
    pool: Ref,
    counts: Ref,
    cutoff: Ref,
    t: Ref,
    layout: Ref,
):
    """Adds to the pool those of a thread's pending rows that are within the cutoff. When the pool
    fills, it is cut back to its k least keys, and `cutoff` is lowered to the last of them."""
    d, k, buckets, threads = ti.static(layout.d, layout.k, layout.buckets, layout.settlers)
    # In a turn a thread adds at most one key, that of its lowest bit, so the pool always has room.
    while block.sync_any_nonzero(pending):
        place = 0
        if pending:
            row, square = 0, 0.0
            for u in ti.static(range(AHEAD)):
                row = ti.select(pending & -pending == 1 << u, rows[u], row)
            pending &= pending - 1
            # Measure the row again: fast_math lets `measure` sum each row in its own order, which
            # could give equal rows unequal distances.
            for j in range(d):
                square += (references[row, j] - queries[q, j]) ** 2
            key = key_of(bits_of(ti.sqrt(square)), first + row)
            if key < cutoff:
                place = ti.atomic_add(counts[0], 1)
                pool[place] = key
        if block.sync_any_nonzero(ti.i32(place >= buckets)):
            sort(pool, counts[0], t, threads)
            cutoff = min(cutoff, pool[k - 1])
            if t == 0:
                counts[0] = k


@ti.func
def settle(
    references: Ref,
    queries: Ref,
    table: Ref,
    minima: Ref,
    distances: Ref,
    indices: Ref,
    top: Ref,
    count: Ref,
    first: Ref,
    shift: Ref,
    layout: Ref,
):
    """The four steps above, for the `count` queries from `top`."""
    d, k, lanes, threads = ti.static(layout.d, layout.k, layout.lanes, layout.settlers)
    buckets = ti.static(layout.buckets)
    ti.loop_config(block_dim=threads)
    for thread in range(count * threads):
        pool = block.SharedArray((buckets + threads,), ti.i64)
        chosen = block.SharedArray((layout.groups,), ti.i16)
        # As bits, which order as the distances do.
        bucket_minima = block.SharedArray((buckets,), ti.i32)
        # The keys in the pool, the number of chosen groups, and the bits of the k-th least minimum.
        counts = block.SharedArray((3,), ti.i32)
        b, t, n = thread // threads, thread & (threads - 1), references.shape[0]
        q, groups, squared_norm = top + b, ((n - 1) >> shift) + 1, 0.0
        if ti.static(layout.product):
            squared_norm = -2 * table[layout.columns, q]

        # 1. Find the cutoff.
        find_kth_least(minima, b, groups, bucket_minima, counts, t, layout)
        # The pool starts as the list that earlier chunks left, whose last key is also a cutoff.
        for turn in range((k - t + threads - 1) // threads):
            j = turn * threads + t
            pool[j] = (
                key_of(bits_of(distances[q, j]), indices[q, j]) if first else key_of(INFINITY, -1)
            )
        block.sync()
        radius = widen(ti.sqrt(ti.bit_cast(counts[2], ti.f32)), squared_norm, d)
        cutoff = min(key_of(bits_of(radius), -1), pool[k - 1])

        # 2. Choose the groups.
        limit = widen(distance_of(cutoff), squared_norm, d) ** 2
        choose_groups(minima, b, groups, limit, chosen, counts, t, layout)
        block.sync()

        # 3. Measure their rows, as if the chosen groups lay end to end. Bit u of `pending` says
        #    that rows[u] is this thread's to add to the pool.
        start, total = 0, counts[1] << shift
        while start < total:
            rows, pending = ti.Vector([0] * AHEAD), 0
            for u in range(AHEAD):
                at = start + (threads * u + t) // lanes
                row = ti.i32(chosen[min(at, total - 1) >> shift]) << shift | at & (1 << shift) - 1
                rows[u] = min(row, n - 1)
                pending |= ti.i32((at < total) & (row < n) & (t & (lanes - 1) == 0)) << u
            sums = measure(references, rows, queries, ti.Vector([q]), t, layout)
            furthest = widen(distance_of(cutoff), 0.0, d) ** 2
            for u in ti.static(range(AHEAD)):
                pending &= ~(ti.i32(sums[0, u] > furthest) << u)
            add_to_pool(
                references, queries, q, rows, pending, first, pool, counts, cutoff, t, layout
            )
            start += threads // lanes * AHEAD

        # 4. Sort, and write the list.
        sort(pool, counts[0], t, threads)
        for turn in range((k - t + threads - 1) // threads):
            j = turn * threads + t
            distances[q, j], indices[q, j] = distance_of(pool[j]), ti.i32(pool[j])
        block.sync()
