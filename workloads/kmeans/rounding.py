"""A user's result in their own coordinates, unless rounding to float32 has decided it."""

import numpy as np

from crosskernel.kit import Arrays, Centred, Problem

from .inputs import Params

_ROUNDING = 2.0**-24
_HARMLESS = 1e-4  # Rounding of up to this share of a cluster's radius.


def centres_and_inertia(problem: Problem[Params], outputs: Arrays) -> tuple[np.ndarray, float]:
    centres, inertia = outputs["centres"].astype(np.float64), float(outputs["inertia"][0])
    if (source := problem.context.get("source")) is None:
        return centres, inertia
    if _ROUNDING**2 * outputs["sizes"] @ (centres**2).sum(axis=1) > _HARMLESS**2 * inertia:
        centres, inertia = _in_float64(source, outputs)
        if inertia:
            _require_clear_labels(source, outputs)
    return centres + source.origin, inertia


def _in_float64(source: Centred, outputs: Arrays) -> tuple[np.ndarray, float]:
    """The labels' own means and inertia, measured from one member of each cluster."""
    labels, centres = outputs["labels"], outputs["centres"].astype(np.float64)
    used, members = np.unique(labels, return_index=True)
    centres[used] = source.moved(members)
    sums, squares = np.zeros_like(centres), 0.0
    for rows in source.blocks():
        gaps = source.moved(rows) - centres[labels[rows]]
        np.add.at(sums, labels[rows], gaps)
        squares += float(np.vdot(gaps, gaps))
    shifts = sums / np.maximum(outputs["sizes"], 1)[:, None]
    return centres + shifts, max(0.0, squares - float(np.vdot(sums, shifts)))


def _require_clear_labels(source: Centred, outputs: Arrays) -> None:
    """Refuse if over one point in 1,000 is within rounding of having another label."""
    labels, centres, doubtful = outputs["labels"], outputs["chosen_by"], 0
    for rows in source.blocks(len(centres)):
        points = source.moved(rows)
        distances = np.linalg.norm(points[:, None] - centres, axis=2)
        own = distances[np.arange(len(points)), labels[rows]]
        reach = own + 4 * _ROUNDING * np.linalg.norm(points, axis=1)
        doubtful += int(((distances <= reach[:, None]).sum(axis=1) > 1).sum())
    if doubtful > len(labels) // 1000:
        raise source.too_coarse("some of the clusters")
