"""The nearest references in float64, and the check. Neither holds the distance matrix."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from crosskernel.kit import Arrays, Check, Problem, blocks, failed, parallel_for, usable_cores

from .inputs import Params

_BLOCK_ELEMENTS, _BLOCK_ROWS, _BLOCK_QUERIES = 1 << 21, 1 << 15, 32
# The further output by which a library declares that it promises no order among equal distances.
ANY_TIE_ORDER = "ties_in_any_order"


def tolerance(d: int) -> float:
    """Of a distance, as a share of it: twice the worst that float32 differences can lose."""
    return (d + 8) * 2.0**-24


def nearest_of(lists: Sequence[Arrays], k: int) -> Arrays:
    """The first k by (distance, index) of several lists for the same queries."""
    both = {name: np.hstack([one[name] for one in lists]) for name in ("indices", "distances")}
    order = np.lexsort((both["indices"], both["distances"]))[:, :k]
    return {name: np.take_along_axis(values, order, axis=1) for name, values in both.items()}


def oracle(problem: Problem[Params]) -> Arrays:
    references, k = problem.inputs["references"], problem.params.k
    queries = problem.inputs["queries"].astype(np.float64)

    def share(_: int, start: int, stop: int) -> Arrays:
        found: list[Arrays] = []
        for first, block in _blocks(references[start:stop]):
            found = [nearest_of([*found, _nearest_in(block, start + first, queries, k)], k)]
        return found[0]

    threads = min(usable_cores(), blocks(len(references), _BLOCK_ROWS))
    with threadpool_limits(1):
        return nearest_of(parallel_for(len(references), share, threads), k)


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    references, queries = problem.inputs["references"], problem.inputs["queries"]
    indices, distances = outputs["indices"], outputs["distances"]
    if malformed := _malformed(problem, outputs):
        return malformed
    d = references.shape[1]
    limit = tolerance(d)
    floor = np.sqrt(d * 2.0**-125) / limit  # Squares below float32's range are lost.
    own = np.array(
        [cdist([q], references[row])[0] for q, row in zip(queries, indices, strict=True)]
    )
    # If each distance is that close to the truth, so is the j-th least of them to the j-th least.
    error = 0.0
    for truth, words in ((own, "that reference"), (expected["distances"], "the one of that rank")):
        errors = np.abs(distances - truth) / (truth + floor)
        error = max(error, float(errors.max()))
        if len(off := np.argwhere(errors > limit)):
            q, j = off[0]
            detail = (
                f"{_entry(outputs, q, j)}, but {words} is at {truth[q, j]:.9g} "
                f"({len(off):,} of {indices.size:,} are off)"
            )
            return Check(False, "relative error of distances", error, limit, len(off), detail)
    if ANY_TIE_ORDER in outputs:
        return _unsorted(outputs, np.True_) or Check(
            True, "relative error of distances, with ties in any order", error, limit
        )
    # Distances that round to the same float32 may be in index order, or in their true order.
    return (
        _unsorted(outputs, (np.diff(indices) > 0) | (np.diff(own) > 0))
        or _ties_out_of_order(problem, outputs, expected["indices"])
        or Check(True, "relative error of distances", error, limit)
    )


def _blocks(references: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    step = min(_BLOCK_ROWS, blocks(_BLOCK_ELEMENTS, references.shape[1]))
    for first in range(0, len(references), step):
        yield first, references[first : first + step].astype(np.float64)


def _nearest_in(block: np.ndarray, first: int, queries: np.ndarray, k: int) -> Arrays:
    """Expanding the square rules most references out. Direct differences rank the others."""
    k, centred = min(k, len(block)), block - block[0]
    lengths = np.einsum("ij,ij->i", centred, centred)
    tile = np.empty((min(len(queries), _BLOCK_QUERIES), len(block)))
    runs = np.arange(0, len(block), blocks(len(block), 32 * k))
    indices, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
    for top in range(0, len(queries), _BLOCK_QUERIES):
        rows = slice(top, top + _BLOCK_QUERIES)
        moved = queries[rows] - block[0]
        scores = np.matmul(-2 * moved, centred.T, out=tile[: len(moved)])
        scores += lengths
        rounding = (block.shape[1] + 8) * 2.0**-48 * ((moved**2).sum(axis=1) + lengths.max())
        # The least scores of any k runs belong to k references, so the k nearest are no further.
        starts = np.add.outer(len(block) * np.arange(len(moved)), runs)  # Flat, to free the lock.
        least = np.minimum.reduceat(scores.ravel(), starts.ravel()).reshape(starts.shape)
        bars = np.partition(least, k - 1, axis=1)[:, k - 1] + rounding
        near = np.flatnonzero((scores <= bars[:, None]).any(axis=0))
        measured = cdist(queries[rows], block[near])
        order = np.argsort(measured, axis=1, kind="stable")[:, :k]
        indices[rows], distances[rows] = first + near[order], np.take_along_axis(measured, order, 1)
    return {"indices": indices, "distances": distances}


def _malformed(problem: Problem[Params], outputs: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        if outputs[name].shape != buffer.shape:
            return failed("shape", f"{name} has shape {outputs[name].shape}, not {buffer.shape}")
    indices, n = outputs["indices"], len(problem.inputs["references"])
    order = np.argsort(indices, axis=1, kind="stable")
    repeated = np.zeros(indices.shape, bool)
    np.put_along_axis(repeated, order[:, 1:], np.diff(np.sort(indices, axis=1)) == 0, axis=1)
    return (
        _refused(outputs, (indices < 0) | (indices >= n), "indices out of range")
        or _refused(outputs, ~np.isfinite(outputs["distances"]), "distances that are not finite")
        or _refused(outputs, repeated, "references listed twice")
    )


def _unsorted(outputs: Arrays, may_follow: np.ndarray | np.bool_) -> Check | None:
    """`may_follow` says whether each neighbour may come after the one before it, if they tie."""
    further = np.diff(outputs["distances"])
    wrong = np.pad((further < 0) | ((further == 0) & ~may_follow), ((0, 0), (1, 0)))
    return _refused(outputs, wrong, "neighbours out of (distance, index) order")


def _ties_out_of_order(
    problem: Problem[Params], outputs: Arrays, right: np.ndarray
) -> Check | None:
    """A list may differ from the oracle's by near ties, but not by passing over an exact one."""
    references, queries = problem.inputs["references"], problem.inputs["queries"]
    indices = outputs["indices"]
    wrong = np.zeros(indices.shape, bool)
    for q in np.flatnonzero((indices != right).any(axis=1)):
        query, listed = queries[q].astype(np.float64), indices[q]
        wrong[q] = _passes_over(references, query, listed, right[q])
        if wrong[q].any() or np.isin(listed, right[q]).all():
            continue
        # A reference that the oracle left out may tie with others that it left out.
        own = cdist([query], references[listed])[0]
        for first, block in _blocks(references):
            tied = first + np.flatnonzero(np.isin(cdist([query], block)[0], own))
            wrong[q] |= _passes_over(references, query, listed, tied)
    return _refused(outputs, wrong, "neighbours ahead of an earlier one at the same distance")


def _passes_over(
    references: np.ndarray, query: np.ndarray, listed: np.ndarray, rivals: np.ndarray
) -> np.ndarray:
    """Whether each listed reference goes before an earlier rival that ties with it in float32.

    Distances that are equal in truth may round apart. They cannot where the differences are the
    same but for their signs, or where they have so few digits that nothing is rounded.
    """
    gaps, rival_gaps = np.abs(references[listed] - query), np.abs(references[rivals] - query)
    own, theirs = (np.sqrt((rows**2).sum(axis=1)) for rows in (gaps, rival_gaps))
    wrong = np.zeros(len(listed), bool)
    for j, index in enumerate(listed):
        tied = np.flatnonzero((theirs == own[j]) & (rivals < index))
        tied_gaps = rival_gaps[tied[~np.isin(rivals[tied], listed[:j])]]
        unit = np.ldexp(1.0, np.frexp(own[j])[1] - 12)  # The squares add up to under 2^24 of these.
        unrounded = (tied_gaps % unit == 0).all(axis=1) & (gaps[j] % unit == 0).all()
        wrong[j] = (unrounded | (tied_gaps == gaps[j]).all(axis=1)).any()
    return wrong


def _refused(outputs: Arrays, wrong: np.ndarray, measure: str) -> Check | None:
    if not len(places := np.argwhere(wrong)):
        return None
    detail = f"{_entry(outputs, *places[0])} ({measure}: {len(places):,} of {wrong.size:,})"
    return failed(measure, detail, len(places))


def _entry(outputs: Arrays, q: int, j: int) -> str:
    return f"indices[{q}, {j}] is {outputs['indices'][q, j]}, at {outputs['distances'][q, j]:.9g}"
