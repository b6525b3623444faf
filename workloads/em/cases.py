"""EM's cases. Smaller sizes have fewer rows; `small` keeps the shape that kernels see."""

import numpy as np

from crosskernel.kit import Case, Problem, Settings, Size, empty

from .inputs import Params, fitting

_BLOCK = 1 << 14
SEPARATION = 5.0  # Between two groups' means, typically. Groups are about 1 wide, so they overlap.


def gaussians(
    params: Params, rng: np.random.Generator, rows: int, dimensions: int
) -> Problem[Params]:
    """k groups of unequal sizes and shapes, so that shares stay soft and every step moves."""
    k, d = params.k, dimensions
    means = rng.standard_normal((k, d)) * SEPARATION / np.sqrt(2 * d)
    scales = np.exp(rng.standard_normal((k, d)) / np.sqrt(2 * d))
    # A multiple of one direction is added to each point, which correlates its columns.
    slants = rng.standard_normal((k, d)) * np.sqrt(3 / d) * params.full
    weights = rng.uniform(1, 3, k)
    points = rng.standard_normal(dtype=np.float32, out=empty((rows, d)))
    for first in range(0, rows, _BLOCK):
        block = points[first : first + _BLOCK]
        group = rng.choice(k, len(block), p=weights / weights.sum())
        block *= scales[group]
        block += means[group] + slants[group] * rng.standard_normal((len(block), 1))
    return fitting(points, params)


def _sizes(full: Settings, small_rows: int, tiny: Settings) -> dict[Size, Settings]:
    small = {**full, "rows": small_rows}
    return {"full": full, "small": small, "tiny": {**full, "iterations": 2, **tiny}}


CASES = (
    Case(
        "million",
        "Full covariances, where arithmetic is the limit",
        gaussians,
        _sizes({"rows": 1_048_576, "dimensions": 8, "k": 16}, 16_384, {"rows": 301, "k": 3}),
    ),
    Case(
        "half",
        "Short points and few components, where launches are the limit",
        gaussians,
        _sizes({"rows": 524_288, "dimensions": 3, "k": 8}, 65_536, {"rows": 531, "k": 5}),
    ),
    Case(
        "diagonal",
        "Long points and diagonal covariances, with more sums than a warp's registers hold",
        gaussians,
        _sizes(
            {"rows": 1_048_576, "dimensions": 64, "k": 64, "covariance": "diag"},
            4_096,
            {"rows": 211, "dimensions": 19, "k": 5},
        ),
    ),
)
