# Triton grows tuples as it compiles, which mypy cannot follow.
# mypy: disable-error-code="assignment, misc"
"""The `narrow` regime: points of few columns, held in registers.

A program owns a block of points, several for each thread. Each centre is loaded once and measured
against all of a thread's points, and the search needs nothing from other threads.
"""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from crosskernel.kit import Job, TritonLauncher, blocks

from ..workload import Params
from .tiles_triton import add_points, relabel, tile_columns

WARPS = 4


@triton.jit(do_not_specialize=["mark", "n"])
def narrow_kernel(
    points,
    centres,
    labels,
    sums,
    changed,
    mark,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    COPIES: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # `point` is a tuple with a tensor for each column. In one 2-D tile, Triton would spread a
    # point's columns over threads, and every distance would need shuffles.
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside = rows < n
    point = ()
    for j in tl.static_range(D):
        point += (tl.load(points + rows * D + j, mask=inside, other=0.0),)

    least = tl.full([BLOCK], float("inf"), tl.float32)
    best = tl.zeros([BLOCK], tl.int32)
    for c in tl.range(K, loop_unroll_factor=8):
        difference = point[0] - tl.load(centres + c * D)
        distance = difference * difference
        for j in tl.static_range(1, D):
            difference = point[j] - tl.load(centres + c * D + j)
            distance += difference * difference
        best = tl.where(distance < least, c, best)
        least = tl.minimum(distance, least)

    relabel(labels, rows, inside, best, changed, mark)
    add_points(points, rows, inside, best, sums, D, K, COPIES, COLUMNS)


def fits(k: int, d: int) -> bool:
    """In very few columns, or with few centres, measuring costs no more than a filter would."""
    return d <= 4 or (d <= 16 and k * d <= 512)


def assigner(job: Job[Params]) -> Callable[[Any, Any, int], None]:
    a, (k, d) = job.arrays, job.shapes["start"]
    block, columns = 32 * WARPS * job.tuning["points"], tile_columns(max(d, 4))
    launch = TritonLauncher(narrow_kernel, num_warps=WARPS)

    def assign(points: Any, labels: Any, mark: int) -> None:
        n = points.shape[0]
        launch(
            blocks(n, block),
            points,
            a.centres,
            labels,
            a.sums,
            a.changed,
            mark,
            n,
            d,
            k,
            a.sums.shape[0],
            block,
            columns,
        )

    return assign
