# mypy: ignore-errors
"""The constants that the tuned Taichi kernels are compiled with, and what they all use."""

from dataclasses import dataclass

import taichi as ti

from crosskernel.kit import blocks

FAR = 1e18  # Beyond every distance, in place of infinity, which fast_math assumes away.
AHEAD = 8  # Rows that a lane loads before it uses any, to hide the latency of memory.
Array = ti.types.ndarray()


@dataclass(frozen=True)
class Layout:
    d: int
    k: int
    product: bool
    groups: int  # The most groups that a chunk may have.
    settlers: int  # Threads in a block of `settle`.
    sharing: int  # Queries that share each load of a reference, when skimming directly.
    depth: int  # The most columns of a product in shared memory at once.

    @property
    def lanes(self) -> int:
        """How many neighbouring lanes share a row, each with a few of its columns."""
        return min(32, 1 << max(0, self.d.bit_length() - 3))

    @property
    def buckets(self) -> int:
        """Buckets of groups: enough that the k nearest groups seldom share one."""
        return max(2 * self.k, 256)

    @property
    def slabs(self) -> int:
        """A product takes the columns in this many slabs, one in shared memory at a time."""
        return blocks(self.d, self.depth)

    @property
    def slab(self) -> int:
        """The columns in a slab: an even number, with as little padding as possible."""
        return 2 * blocks(self.d, 2 * self.slabs)

    @property
    def columns(self) -> int:
        return self.slabs * self.slab


@ti.func
def shared_index(index):
    """An index into shared memory, unchanged. This shows LLVM that sums with it cannot wrap, which
    lets it fold constants into addresses and merge neighbouring loads."""
    return index & 0xFFFF


@ti.func
def shuffle_xor(value, step):
    """The `value` of lane (this lane ^ step). Taichi has this shuffle only for integers."""
    bits = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), step)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def measure(
    references: ti.template(), rows, queries: ti.template(), query_ids, t, layout: ti.template()
):
    """The squared distance from each of `query_ids` to each of `rows`. Lanes that share a row sum
    their own columns, and shuffles then give all of them the total."""
    d, lanes = ti.static(layout.d, layout.lanes)
    sums = ti.Matrix.zero(ti.f32, query_ids.n, AHEAD)
    for step in range((d + lanes - 1) // lanes):
        j = step * lanes + (t & (lanes - 1))
        if j < d:
            values = ti.Vector([references[rows[u], j] for u in ti.static(range(AHEAD))])
            for q in ti.static(range(query_ids.n)):
                sums[q, :] += (values - queries[query_ids[q], j]) ** 2
    for bit, q, u in ti.static(ti.ndrange(lanes.bit_length() - 1, query_ids.n, AHEAD)):
        sums[q, u] += shuffle_xor(sums[q, u], 1 << bit)
    return sums
