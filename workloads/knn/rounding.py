"""A user's neighbours by their own row numbers, unless rounding to float32 has chosen them."""

import numpy as np

from crosskernel.kit import Arrays, Centred, Problem, by_input_row

from .inputs import Params

_ROUNDING = 2.0**-24
_HARMLESS = 1e-5  # Rounding of up to this share of a query's last distance.
_TIED = 1e-3  # A neighbour may stand in for one that is nearer by this share.


def neighbours(problem: Problem[Params], outputs: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """The indices and distances, for each query that was kept."""
    indices, distances = outputs["indices"], outputs["distances"]
    references, queries = (problem.context.get(name) for name in ("references", "queries"))
    if references is None or queries is None:
        return indices, distances
    reach = np.linalg.norm(queries.moved(), axis=1) * _ROUNDING
    coarse = np.flatnonzero(reach > _HARMLESS * distances[:, -1])
    if len(coarse) and (_is_rounded(references) or _is_rounded(queries)):
        indices, distances = indices.copy(), distances.copy()
        indices[coarse], distances[coarse] = _confirmed(
            references, queries.moved(coarse), indices[coarse]
        )
    if len(references.table.dropped):
        indices = references.table.kept[indices].astype(indices.dtype)
    return indices, distances


def by_query(problem: Problem[Params], outputs: Arrays) -> dict[str, np.ndarray]:
    """A row for every query of the input. One that was dropped has −1 and NaN."""
    indices, distances = neighbours(problem, outputs)
    if (queries := problem.context.get("queries")) is not None:
        indices = by_input_row(queries.table, indices, -1)
        distances = by_input_row(queries.table, distances, np.nan)
    return {"indices": indices, "distances": distances}


def _is_rounded(source: Centred) -> bool:
    return any(
        (block != block.astype(np.float32)).any() for block in map(source.moved, source.blocks())
    )


def _confirmed(
    references: Centred, queries: np.ndarray, indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same neighbours, measured and ordered in float64, if no others are clearly nearer."""
    from scipy.spatial import KDTree

    points = references.moved()
    found = np.stack([np.linalg.norm(points[rank] - queries, axis=1) for rank in indices.T], 1)
    order = np.lexsort((indices, found.astype(np.float32)))
    indices, found = (np.take_along_axis(one, order, 1) for one in (indices, found))
    nearest, _ = KDTree(points).query(queries, range(1, indices.shape[1] + 1))
    if (found > nearest * (1 + _TIED)).any():
        raise references.too_coarse("some of the neighbours")
    return indices, found
