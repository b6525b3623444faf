# mypy: ignore-errors
"""From a query's skimmed minima to its exact list.

A key is a distance's bits above an index, so keys order as (distance, index) does.
"""

import taichi as ti
from taichi.lang.simt import block

from .layout_taichi import AHEAD, FAR, measure

INFINITY = 0x7F800000  # Its bits.
FEW_KEYS = 64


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
def sort(keys: ti.template(), count, t, threads: ti.template()):
    """By the whole block, between barriers. A few keys each count those before them. More go
    through a bitonic network whose every exchange puts the lesser key first, and so needs no
    padding."""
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
def widen(x, length, d: ti.template()):
    epsilon, lost = ti.static((d + 8) * 2.0**-21, d**0.5 * 2.0**-61)
    moved = 2.0**-22 * ti.sqrt(length) + lost
    return (ti.sqrt(x * x + 3 * epsilon * length) + moved) * (1 + 2.0**-22 + 2 * epsilon)


@ti.func
def settle(
    references: ti.template(),
    queries: ti.template(),
    table: ti.template(),
    minima: ti.template(),
    distances: ti.template(),
    indices: ti.template(),
    top: ti.template(),
    count: ti.template(),
    first: ti.template(),
    shift: ti.template(),
    layout: ti.template(),
):
    """A block owns a query. Any k groups hold k references, so the k-th least of the minima is a
    bar that the list will clear. Only groups under it are measured, and only references under it
    join the list in a shared pool, which is seldom much longer than k when it is sorted."""
    d, k, lanes, threads = ti.static(layout.d, layout.k, layout.lanes, layout.settlers)
    classes = ti.static(layout.classes)
    ti.loop_config(block_dim=threads)
    for thread in range(count * threads):
        pool = block.SharedArray((classes + threads,), ti.i64)
        chosen = block.SharedArray((layout.groups,), ti.i16)
        leasts = block.SharedArray((classes,), ti.i32)  # As bits, which order as distances do.
        counts = block.SharedArray((3,), ti.i32)  # The pool, the chosen groups; the k-th least.
        b, t, n = thread // threads, thread & (threads - 1), references.shape[0]
        q, groups, length = top + b, ((n - 1) >> shift) + 1, 0.0
        if ti.static(layout.product):
            length = -2 * table[layout.columns, q]

        for turn in range((classes - t + threads - 1) // threads):
            c, least = turn * threads + t, FAR * FAR
            for i in range((layout.groups + classes - 1) // classes):
                value = minima[b, min(c + i * classes, groups - 1)]
                least = min(least, ti.select(c + i * classes < groups, value, least))
            leasts[c] = bits_of(least) & 0x7FFFFFFF
        if t == 0:
            counts[0], counts[1], counts[2] = k, 0, 0
        block.sync()
        # The k-th least is the greatest with fewer than k below it.
        for turn in range((classes - t + threads - 1) // threads):
            own, below = leasts[turn * threads + t], 0
            for other in range(classes):
                below += ti.i32(leasts[other] < own)
            if below < k:
                ti.atomic_max(counts[2], own)
        for turn in range((k - t + threads - 1) // threads):
            j = turn * threads + t
            pool[j] = (
                key_of(bits_of(distances[q, j]), indices[q, j]) if first else key_of(INFINITY, -1)
            )
        block.sync()
        reach = widen(ti.sqrt(ti.bit_cast(counts[2], ti.f32)), length, d)
        bar = min(key_of(bits_of(reach), -1), pool[k - 1])
        limit, near = widen(distance_of(bar), length, d) ** 2, ti.u64(0)
        for i in range(layout.groups // threads):
            near |= ti.u64(minima[b, min(i * threads + t, groups - 1)] <= limit) << i
        g = t
        while near != 0 and g < groups:
            if near & 1:
                chosen[ti.atomic_add(counts[1], 1)] = ti.i16(g)
            near, g = near >> 1, g + threads
        block.sync()

        start, total = 0, counts[1] << shift
        while start < total:
            rows, wanted = ti.Vector([0] * AHEAD), 0
            for u in range(AHEAD):
                at = start + (threads * u + t) // lanes
                row = ti.i32(chosen[min(at, total - 1) >> shift]) << shift | at & (1 << shift) - 1
                rows[u] = min(row, n - 1)
                wanted |= ti.i32((at < total) & (row < n) & (t & (lanes - 1) == 0)) << u
            sums = measure(references, rows, queries, ti.Vector([q]), t, layout)
            furthest = widen(distance_of(bar), 0.0, d) ** 2
            for u in ti.static(range(AHEAD)):
                wanted &= ~(ti.i32(sums[0, u] > furthest) << u)
            # In a turn each thread offers one key at most, which the pool always has room for.
            while block.sync_any_nonzero(wanted):
                place = 0
                if wanted:
                    row, square = 0, 0.0
                    for u in ti.static(range(AHEAD)):
                        row = ti.select(wanted & -wanted == 1 << u, rows[u], row)
                    wanted &= wanted - 1
                    # fast_math may sum each row above in its own order, which would break ties.
                    for j in range(d):
                        square += (references[row, j] - queries[q, j]) ** 2
                    key = key_of(bits_of(ti.sqrt(square)), first + row)
                    if key < bar:
                        place = ti.atomic_add(counts[0], 1)
                        pool[place] = key
                if block.sync_any_nonzero(ti.i32(place >= classes)):
                    sort(pool, counts[0], t, threads)
                    bar = min(bar, pool[k - 1])
                    if t == 0:
                        counts[0] = k
            start += threads // lanes * AHEAD
        sort(pool, counts[0], t, threads)
        for turn in range((k - t + threads - 1) // threads):
            j = turn * threads + t
            distances[q, j], indices[q, j] = distance_of(pool[j]), ti.i32(pool[j])
        block.sync()
