"""k-means in float64, and the check. Both work in blocks, so no n×k matrix is held."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csc_array
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from crosskernel.core.checks import exact, failed, worst_of
from crosskernel.core.problem import Arrays, Problem
from crosskernel.core.record import Check
from crosskernel.core.threads import for_all_cores, parallel_for, usable_cores

from .inputs import Params

# A label may be this much worse than the nearest: a share of the distance, and a share of the
# squared lengths about the data's mean. Expanding the square in float32 meets it; TF32 does not.
DISTANCE_SLACK, LENGTH_SLACK = 1e-5, 2.0**-21
MEAN_TOLERANCE = 1e-5  # Of a column's reach from its mean.
OWN_INERTIA_TOLERANCE, RUN_INERTIA_TOLERANCE = 1e-5, 1e-3
ULP = 2.0**-23
# Expanded distances this close, as a share of their terms, may be out of order even in float64.
NEAR_TIE = 2.0**-36

_BLOCK_ELEMENTS = _SCORE_ELEMENTS = for_all_cores(1 << 18)


def oracle(problem: Problem[Params]) -> Arrays:
    """Arithmetic is float64, but centres are stored in float32, as an implementation's must be.

    Otherwise the two would settle ties differently, and go on to different answers.
    """
    points, centres = problem.inputs["points"], problem.inputs["start"]
    labels, passes = np.full(len(points), -1, np.int32), 0

    def assign(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        nearest = search(block)
        changes = np.count_nonzero(labels[rows] != nearest)
        labels[rows] = nearest
        return _sums(block, nearest, len(centres)), changes

    def spread(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        return (_squares(block - centres[labels[rows]]).sum(),)

    while passes < problem.params.iterations:
        passes, search = passes + 1, _searcher(centres)
        sums, changes = _total(points, assign)
        sizes = np.bincount(labels, minlength=len(centres))
        chosen_by, centres = centres, _means(sums, sizes, centres)
        if problem.params.converge and not changes:
            break
    return {
        "labels": labels,
        "centres": centres,
        "chosen_by": chosen_by,
        "sizes": sizes,
        "inertia": np.array(_total(points, spread)),
        "passes": np.array(passes),
    }


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    points, labels = problem.inputs["points"], outputs["labels"]
    if malformed := _malformed(problem, outputs):
        return malformed
    (column_sums,) = _total(points, lambda _, block: (block.sum(axis=0),))
    mean = column_sums / len(points)
    chosen_by, centres = (outputs[name].astype(np.float64) for name in ("chosen_by", "centres"))
    search, lengths = _searcher(chosen_by), _squares(chosen_by - mean)
    wrong_rows: list[int] = []
    reaches: list[np.ndarray] = []

    def audit(rows: slice, block: np.ndarray) -> tuple[Any, ...]:
        own, centred = labels[rows], block - mean
        least = _squares(block - chosen_by[search(block)])
        allowed = (1 + DISTANCE_SLACK) * least + LENGTH_SLACK * (_squares(centred) + lengths[own])
        wrong = np.flatnonzero(_squares(block - chosen_by[own]) > allowed)
        wrong_rows.extend(rows.start + wrong[:1])
        reaches.append(np.abs(centred).max(axis=0))
        return len(wrong), _sums(block, own, len(centres)), _squares(block - centres[own]).sum()

    mislabelled, sums, own_inertia = _total(points, audit)
    sizes = np.bincount(labels, minlength=len(centres))
    inertia, run_inertia = float(outputs["inertia"][0]), float(expected["inertia"][0])
    # Rounding the centres to float32 adds up to this much, which matters if there is no other.
    rounding = float(sizes @ _squares(ULP * centres))
    reach = np.max([*reaches, np.abs(chosen_by[sizes > 0] - mean).max(axis=0)], axis=0)
    allowed = MEAN_TOLERANCE * reach + ULP * np.abs(centres)
    against_run = _inertia(inertia, run_inertia, RUN_INERTIA_TOLERANCE, rounding, "a float64 run")
    checks = [
        _labels(mislabelled, wrong_rows, len(points)),
        _centres(centres, _means(sums, sizes, chosen_by), allowed),
        exact("sizes", outputs["sizes"], sizes),
        _inertia(inertia, own_inertia, OWN_INERTIA_TOLERANCE, 1e-6 * rounding, "its own labels"),
        against_run,
    ]
    if not problem.params.converge:
        checks.append(_passes(int(outputs["passes"]), int(expected["passes"])))
    return against_run if all(check.passed for check in checks) else worst_of(checks)


def _malformed(problem: Problem[Params], outputs: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        if (shape := outputs[name].shape) != buffer.shape:
            return failed("shape", f"{name} has shape {shape}, expected {buffer.shape}")
    for name in ("centres", "chosen_by", "inertia"):
        if count := int(np.count_nonzero(~np.isfinite(outputs[name]))):
            return failed("values that are not finite", f"{name} holds {count:,} of them", count)
    labels, k = outputs["labels"], len(problem.inputs["start"])
    if (outside := np.flatnonzero((labels < 0) | (labels >= k))).size:
        row, count = outside[0], len(outside)
        detail = f"labels[{row}] is {labels[row]}, and k={k} ({count:,} are out of range)"
        return failed("labels out of range", detail, count)
    return None


def _labels(count: int, rows: list[int], total: int) -> Check:
    detail = (
        f"labels[{min(rows)}] is not a nearest centre ({count:,} of {total:,})" if count else ""
    )
    return Check(count == 0, "mislabelled points", count, 0, count, detail)


def _passes(ran: int, asked: int) -> Check:
    missing = abs(asked - ran)
    detail = f"it ran {ran} passes, not {asked}, so its time is for other work" if missing else ""
    return Check(missing == 0, "passes too few or too many", missing, 0, missing, detail)


def _centres(got: np.ndarray, means: np.ndarray, allowed: np.ndarray) -> Check:
    off = np.argwhere(np.abs(got - means) > allowed)
    detail = ""
    if len(off):
        at = tuple(off[0])
        detail = (
            f"centres[{at[0]}, {at[1]}] is {got[at]:.9g}, but its points' mean is {means[at]:.9g} "
            f"({len(off):,} of {got.size:,} are off)"
        )
    return Check(not len(off), "coordinates off their mean", len(off), 0, len(off), detail)


def _inertia(got: float, wanted: float, tolerance: float, floor: float, source: str) -> Check:
    scale = wanted + floor / tolerance
    error = abs(got - wanted) / scale if scale else abs(got)
    passed = abs(got - wanted) <= tolerance * scale
    detail = "" if passed else f"inertia is {got:.9g}, against {wanted:.9g} from {source}"
    return Check(bool(passed), f"inertia against {source}", float(error), tolerance, 0, detail)


def _total(
    points: np.ndarray, body: Callable[[slice, np.ndarray], tuple[Any, ...]]
) -> tuple[Any, ...]:
    """Add up `body(rows, points[rows])` over blocks of rows, in float64 and on all cores."""
    step = max(1, _BLOCK_ELEMENTS // max(16, points.shape[1]))

    def add(parts: Iterator[tuple[Any, ...]]) -> tuple[Any, ...]:
        total = next(parts)
        for part in parts:
            total = tuple(a + b for a, b in zip(total, part, strict=True))
        return total

    def share(_: int, start: int, stop: int) -> tuple[Any, ...]:
        blocks = (slice(first, min(first + step, stop)) for first in range(start, stop, step))
        return add(body(rows, points[rows].astype(np.float64)) for rows in blocks)

    threads = min(usable_cores(), 1 + len(points) // 2048)
    with threadpool_limits(1):
        return add(iter(parallel_for(len(points), share, threads)))


def _searcher(centres: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from points to the indices of their nearest centres."""
    # BLAS may round equal columns differently, so each centre is scored at its first index only.
    first = np.sort(np.unique(centres, axis=0, return_index=True)[1])
    distinct, step = centres[first].astype(np.float64), max(1, _SCORE_ELEMENTS // len(first))
    origin = np.sort(distinct, axis=0)[len(first) // 2]
    doubled, lengths = np.ascontiguousarray(-2 * (distinct - origin).T), _squares(distinct - origin)

    def search(block: np.ndarray) -> np.ndarray:
        scores, nearest = np.empty((step, len(first))), np.empty(len(block), np.intp)
        for start in range(0, len(block), step):
            part = block[start : start + step] - origin
            score = np.matmul(part, doubled, out=scores[: len(part)])
            score += lengths
            best = score.argmin(axis=1, out=nearest[start : start + step])
            at = np.arange(len(part)), best
            lowest, score[at] = score[at], np.inf
            close = score.min(axis=1) - lowest <= NEAR_TIE * (_squares(part) + np.abs(lowest))
            if (rows := start + np.flatnonzero(close)).size:
                nearest[rows] = cdist(block[rows], distinct, "sqeuclidean").argmin(axis=1)
        return first[nearest]

    return search


def _sums(block: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    count = len(labels)
    return csc_array((np.ones(count), labels, np.arange(count + 1)), (k, count)) @ block


def _means(sums: np.ndarray, sizes: np.ndarray, old: np.ndarray) -> np.ndarray:
    return np.divide(sums, sizes[:, None], out=old.copy(), where=sizes[:, None] > 0)


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", vectors, vectors)
