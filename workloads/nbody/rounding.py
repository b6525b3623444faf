"""A user's accelerations in their own units, and free of what float32 did to their positions."""

import numpy as np

from crosskernel.kit import Arrays, Problem

from .inputs import Params
from .reference import pulls_on, underflow_of

_HARMLESS = 2e-5  # Rounding may change an acceleration by this share of itself.
_NEIGHBOURS = 8
_MOST_PAIRS = 1 << 30  # That the host sums again, which takes it some seconds.


def accelerations_of(problem: Problem[Params], outputs: Arrays) -> np.ndarray:
    """The kernel's result. A body that rounding has changed is summed again in float64."""
    accelerations = outputs["accelerations"].astype(np.float64)
    length, mass = problem.context["units"]
    if source := problem.context.get("source"):
        exact = np.column_stack([source.moved() / length, problem.context["masses"] / mass])
        rows = np.flatnonzero(_is_changed(problem, exact, np.linalg.norm(accelerations, axis=1)))
        if len(rows) * len(exact) > _MOST_PAIRS:
            raise source.too_coarse(f"{len(rows):,} of the bodies and their neighbours")
        accelerations[rows] = pulls_on(exact, rows, problem.params.softening)[:, :3]
    return np.asarray(accelerations * (mass / length**2))


def _is_changed(problem: Problem[Params], exact: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The pulls of a body's nearest neighbours are compared, with and without rounding. Those of
    the rest change by at most about its own displacement over their distance."""
    from scipy.spatial import KDTree

    rounded, softening = problem.inputs["bodies"].astype(np.float64), problem.params.softening
    # A mass may be too small for float32 beside the heaviest, whose pull only that one lacks.
    changed, heaviest = np.zeros(len(exact), bool), np.abs(exact[:, 3]).argmax()
    changed[heaviest] = _HARMLESS * sizes[heaviest] < underflow_of(rounded)
    moved = np.linalg.norm(rounded[:, :3] - exact[:, :3], axis=1)
    if not moved.any():
        return changed
    ranks = range(1, min(len(exact), _NEIGHBOURS + 1) + 1)  # The nearest is the body itself.
    distances, nearest = KDTree(exact[:, :3]).query(exact[:, :3], ranks, workers=-1)

    def pull(bodies: np.ndarray, others: np.ndarray) -> np.ndarray:
        gaps = bodies[others, :3] - bodies[:, :3]
        weights = exact[others, 3] / ((gaps * gaps).sum(axis=1) + softening**2) ** 1.5
        return np.asarray(gaps * weights[:, None])

    error = sum(pull(rounded, others) - pull(exact, others) for others in nearest.T)
    changed |= np.linalg.norm(error, axis=1) > _HARMLESS * sizes
    changed |= moved > _HARMLESS * np.hypot(distances[:, -1], softening)
    return changed
