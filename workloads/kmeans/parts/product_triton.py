"""The `product` regime: many columns and many centres.

Scoring every point against every centre is a matrix product, so `product_kernel` does it on tensor
cores, in float16. That is too coarse to give labels, so it only makes a shortlist for each point,
which `settle_kernel` measures in float32. A centre is left off only if it loses by more than
rounding can explain: see rounding_triton.py. Three words recur:

    class   the centres whose indices are equal modulo CLASSES
    tag     a centre's place in its class: index // CLASSES
    key     a score's bits as an integer, with the lowest replaced by the centre's tag

A point keeps only the two least keys of each class. If both are close to the best score, a third
might be too, so that whole class is measured.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import triton
import triton.language as tl

from crosskernel.kit import Buffer, Job, TritonLauncher, blocks

from ..workload import Params
from .rounding_triton import frame_kernel, round_kernel
from .tiles_triton import add_points, relabel, squared_distances, tile_columns, tile_rows

NEVER = tl.constexpr(2**31 - 1)  # Above every key.
ROUND_BLOCK = 32  # Divides every tile's height.


class Tiling(NamedTuple):
    block: int
    centres: int
    classes: int
    stages: int


# Fewer classes are quicker to reduce. With more, a whole class is measured less often, which
# matters more for long rows. Registers bound block × (centres + 2·classes).
SHORT_ROWS = Tiling(block=256, centres=32, classes=8, stages=3)
LONG_ROWS = Tiling(block=128, centres=64, classes=32, stages=2)


@triton.jit
def two_least(scores, tag, CLASSES: tl.constexpr, tags):
    """Each class's two least keys in a tile of scores, found by halving the tile recursively.

    Halving moves no data between threads. Keys are integers because Hopper takes the least of three
    integers in one instruction. Negative scores then sort in reverse, which is harmless: they are
    all on the shortlist.
    """
    HALF: tl.constexpr = scores.shape[1] // 2
    left, right = scores.reshape(scores.shape[0], 2, HALF).permute(0, 2, 1).split()
    if HALF == CLASSES:
        one = (left.to(tl.int32, bitcast=True) & -tags) + tag
        other = (right.to(tl.int32, bitcast=True) & -tags) + (tag + 1)
        least, second = tl.minimum(one, other), tl.maximum(one, other)
    else:
        least, second = two_least(left, tag, CLASSES, tags)
        other_least, other_second = two_least(right, tag + HALF // CLASSES, CLASSES, tags)
        least, second = merge(least, second, other_least, other_second)
    return least, second


@triton.jit
def merge(least, second, other_least, other_second):
    """The two least of two sorted pairs."""
    second = tl.minimum(tl.minimum(second, other_second), tl.maximum(least, other_least))
    return tl.minimum(least, other_least), second


@triton.jit
def take_least(keys, CLASSES: tl.constexpr, tags):
    """Each row's least key, its centre, and the keys without it."""
    classes = tl.arange(0, CLASSES)[None, :]
    key = tl.min(keys, axis=1)
    its_class = tl.min(tl.where(keys == key[:, None], classes, CLASSES), axis=1)
    rest = tl.where(classes == its_class[:, None], NEVER, keys)
    return key, (key & tags - 1) * CLASSES + its_class, rest


@triton.jit
def product_kernel(
    point_halves,
    point_lengths,
    point_margins,
    centre_halves,
    centre_lengths,
    centre_margins,
    leaders,
    runners_up,
    class_masks,
    tags,
    WIDTH: tl.constexpr,
    K: tl.constexpr,
    CLASSES: tl.constexpr,
    BLOCK: tl.constexpr,
    CENTRES: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program owns a block of points, and multiplies it by a tile of centres at a time. A point's
    # shortlist is the best-scoring centre (the leader), the runner-up if it is close, and a bit
    # mask of the classes that must be measured whole.
    rows = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    columns = tl.arange(0, COLUMNS)
    points = point_halves + rows[:, None] * WIDTH + columns[None, :]
    lengths = tl.load(point_lengths + rows)[:, None]
    if WIDTH == COLUMNS:
        whole = tl.load(points)

    least = tl.full([BLOCK, CLASSES], NEVER, tl.int32)
    second = least
    for first in range(0, K, CENTRES):
        c = first + tl.arange(0, CENTRES)[None, :]
        centres = centre_halves + c * WIDTH + columns[:, None]
        scores = lengths + tl.load(centre_lengths + c)
        if WIDTH == COLUMNS:
            scores = tl.dot(whole, tl.load(centres), scores)
        else:
            for column in range(0, WIDTH, COLUMNS):
                scores = tl.dot(tl.load(points + column), tl.load(centres + column), scores)
        # `tags`, the number of possible tags, is deliberately not a constexpr. The compiler then
        # adds a tag with arithmetic, and leaves the busier logic unit to the comparisons.
        tile_least, tile_second = two_least(scores, 0, CLASSES, tags)
        least, second = merge(least, second, tile_least + first // CLASSES, tile_second)

    key, leader, least = take_least(least, CLASSES, tags)
    margin = tl.load(point_margins + rows) + tl.load(centre_margins + leader)
    # A centre whose key is above this cannot be nearer than the leader.
    threshold = (key.to(tl.float32, bitcast=True) + margin).to(tl.int32, bitcast=True)
    key, runner_up, least = take_least(least, CLASSES, tags)
    whole_class = tl.minimum(least, second) <= threshold[:, None]
    tl.store(leaders + rows, leader)
    tl.store(runners_up + rows, tl.where(key <= threshold, runner_up, leader))
    tl.store(
        class_masks + rows,
        tl.sum(whole_class.to(tl.int32) << tl.arange(0, CLASSES)[None, :], axis=1),
    )


@triton.jit
def rank(points, rows, centres, chosen, wanted, D: tl.constexpr, COLUMNS: tl.constexpr):
    """Measure the chosen centres. Pack the distance into the high 32 bits and the index into the
    low, so that a minimum picks the nearest centre, and the lowest index on a tie.
    """
    distance = squared_distances(points, rows, centres, chosen, wanted, D, COLUMNS)
    return distance.to(tl.int32, bitcast=True).to(tl.int64) << 32 | chosen


@triton.jit(do_not_specialize=["mark", "n"])
def settle_kernel(
    points,
    centres,
    leaders,
    runners_up,
    class_masks,
    labels,
    sums,
    changed,
    mark,
    n,
    D: tl.constexpr,
    K: tl.constexpr,
    COPIES: tl.constexpr,
    CLASSES: tl.constexpr,
    BLOCK: tl.constexpr,
    COLUMNS: tl.constexpr,
):
    # A program is one warp with a few points, so a point in doubt delays few others. It measures
    # the shortlist on the original values, then adds each point to its centre's sums.
    places = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    inside, rows = places < n, tl.minimum(places, n - 1)
    leader = tl.load(leaders + rows)
    runner_up = tl.load(runners_up + rows)
    class_mask = tl.where(inside, tl.load(class_masks + rows), 0)
    doubtful = (runner_up != leader) | (class_mask != 0)
    best = tl.minimum(
        rank(points, rows, centres, leader, doubtful, D, COLUMNS),
        rank(points, rows, centres, runner_up, doubtful, D, COLUMNS),
    )

    if tl.max((class_mask != 0).to(tl.int32)) != 0:
        for c in range(CLASSES):
            if tl.max(class_mask >> c & 1) != 0:
                for member in tl.range(0, K, CLASSES, loop_unroll_factor=4):
                    chosen = tl.minimum(member + c, K - 1) + tl.arange(0, 1)
                    found = rank(points, rows, centres, chosen, chosen < K, D, COLUMNS)
                    best = tl.where(doubtful, tl.minimum(best, found), best)

    label = best.to(tl.int32)
    relabel(labels, places, inside, label, changed, mark)
    add_points(points, rows, inside, label, sums, D, K, COPIES, COLUMNS)


def _tiling(d: int) -> Tiling:
    return SHORT_ROWS if d <= 16 else LONG_ROWS


def _columns(job: Job[Params]) -> int:
    """Points are multiplied whole if shared memory holds their tiles, and otherwise in parts.

    128 columns take up to 96 KB, which a T4 lacks.
    """
    d, widest = job.shapes["start"][1], 128 if job.hardware.shared_bytes >= 96 << 10 else 64
    return tile_columns(max(d, 16)) if d <= widest else 64


def _padded(count: int, size: int) -> int:
    return blocks(count, size) * size


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    k, d = job.shapes["start"]
    n = _padded(job.most_rows("points"), _tiling(d).block)
    k, width = _padded(k, _tiling(d).centres), _padded(d, _columns(job))
    return {
        "frame": Buffer((d + 1,)),
        "point_halves": Buffer((n, width), "float16"),
        "centre_halves": Buffer((k, width), "float16"),
        **dict.fromkeys(("point_lengths", "point_margins"), Buffer((n,))),
        **dict.fromkeys(("centre_lengths", "centre_margins"), Buffer((k,))),
        **dict.fromkeys(("leaders", "runners_up", "class_masks"), Buffer((n,), "int32")),
    }


def assigner(job: Job[Params]) -> Callable[[Any, Any, int], None]:
    a, (k, d) = job.arrays, job.shapes["start"]
    (block, centres, classes, stages), (height, width) = _tiling(d), a.centre_halves.shape
    columns, tags = _columns(job), triton.next_power_of_2(height // classes)
    settle_columns = tile_columns(d)
    settle_block = tile_rows(job.tuning["settle_elements"], settle_columns)
    rounded_points = a.point_halves, a.point_lengths, a.point_margins
    rounded_centres = a.centre_halves, a.centre_lengths, a.centre_margins
    shortlists = a.leaders, a.runners_up, a.class_masks
    round_points, round_centres = TritonLauncher(round_kernel), TritonLauncher(round_kernel)
    shortlist = TritonLauncher(product_kernel, num_stages=stages)
    settle = TritonLauncher(settle_kernel, num_warps=1)
    rounded = False

    def assign(points: Any, labels: Any, mark: int) -> None:
        nonlocal rounded
        n = points.shape[0]
        if not rounded:
            round_points(
                _padded(n, block) // ROUND_BLOCK,
                points,
                a.frame,
                *rounded_points,
                n,
                d,
                1,
                tags,
                ROUND_BLOCK,
                columns,
            )
            rounded = job.chunk_rows is None  # Resident points are rounded once for all passes.
        round_centres(
            height // ROUND_BLOCK,
            a.centres,
            a.frame,
            *rounded_centres,
            k,
            d,
            -2,
            tags,
            ROUND_BLOCK,
            columns,
        )
        shortlist(
            blocks(n, block),
            *rounded_points,
            *rounded_centres,
            *shortlists,
            tags,
            width,
            k,
            classes,
            block,
            centres,
            columns,
        )
        settle(
            blocks(n, settle_block),
            points,
            a.centres,
            *shortlists,
            labels,
            a.sums,
            a.changed,
            mark,
            n,
            d,
            k,
            a.sums.shape[0],
            classes,
            settle_block,
            settle_columns,
        )

    frame_kernel[(1,)](a.start, a.frame, d, k, 4096 // columns, columns, num_warps=8)
    return assign
