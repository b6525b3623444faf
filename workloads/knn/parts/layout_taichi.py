# mypy: ignore-errors
"""The constants that the tuned Taichi kernels are compiled with, and what they all use."""

from dataclasses import dataclass

import taichi as ti

from crosskernel.kit import blocks

FAR = 1e18  # Beyond every distance, in place of infinity, which fast_math assumes away.
AHEAD = 8  # Rows that a lane has in flight.
Array = ti.types.ndarray()


@dataclass(frozen=True)
class Layout:
    d: int
    k: int
    product: bool
    groups: int  # The most that there may be.
    settlers: int  # Threads for each query.
    sharing: int  # Queries measured against each row that is read, by direct differences.
    depth: int  # The most columns of a product in shared memory at once.

    @property
    def lanes(self) -> int:
        """That share a row, each with a few of its columns."""
        return min(32, 1 << max(0, self.d.bit_length() - 3))

    @property
    def classes(self) -> int:
        """Of groups: so many that few of the nearest k share one."""
        return max(2 * self.k, 256)

    @property
    def slabs(self) -> int:
        return blocks(self.d, self.depth)

    @property
    def slab(self) -> int:
        """Its columns: no more padding than makes them equal, and even."""
        return 2 * blocks(self.d, 2 * self.slabs)

    @property
    def columns(self) -> int:
        return self.slabs * self.slab


@ti.func
def small(index):
    """An index into shared memory, unchanged. This shows LLVM that sums with it cannot wrap, which
    lets it fold constants into addresses and merge neighbouring loads."""
    return index & 0xFFFF


@ti.func
def exchanged(value, step):
    """The value of the lane whose number differs by that bit."""
    bits = ti.simt.warp.shfl_xor_i32(ti.u32(0xFFFFFFFF), ti.bit_cast(value, ti.i32), step)
    return ti.bit_cast(bits, ti.f32)


@ti.func
def measure(
    references: ti.template(), rows, queries: ti.template(), asked, t, layout: ti.template()
):
    """Squared distances from each query asked to each row, in every lane that shares the row."""
    d, lanes = ti.static(layout.d, layout.lanes)
    sums = ti.Matrix.zero(ti.f32, asked.n, AHEAD)
    for step in range((d + lanes - 1) // lanes):
        j = step * lanes + (t & (lanes - 1))
        if j < d:
            values = ti.Vector([references[rows[u], j] for u in ti.static(range(AHEAD))])
            for q in ti.static(range(asked.n)):
                sums[q, :] += (values - queries[asked[q], j]) ** 2
    for bit, q, u in ti.static(ti.ndrange(lanes.bit_length() - 1, asked.n, AHEAD)):
        sums[q, u] += exchanged(sums[q, u], 1 << bit)
    return sums
