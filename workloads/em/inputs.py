"""EM's parameters, and making a problem of a table of points."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from crosskernel.kit import (
    Buffer,
    InputError,
    Problem,
    TableParams,
    empty,
    first_distinct,
    format_shape,
    narrowed,
)

from .mixture import diagonals, split

# Beyond these, sums of squares and squared distances in standard deviations overflow in float32.
GREATEST_SPAN, GREATEST_DISTANCE = 1e14, 1e35
DEFAULT_REG, _LOWEST_REG = 1e-6, 1e-24
_SMALL_VARIANCE = 1e-2  # Beside less, the default `reg` is no longer negligible.
_BLOCK_ELEMENTS = 1 << 18


class Params(TableParams, frozen=True, kw_only=True):
    k: Annotated[int, Meta(ge=1)] = 8
    covariance: Literal["full", "diag"] = "full"
    iterations: Annotated[int, Meta(ge=1, le=10**6)] = 20
    reg: Annotated[float, Meta(ge=_LOWEST_REG, le=1e24)] = DEFAULT_REG
    init: Literal["distinct", "first"] = "distinct"  # Which k rows are the first means.

    @property
    def full(self) -> bool:
        return self.covariance == "full"


def fitting(points: np.ndarray, params: Params, start: np.ndarray | None = None) -> Problem[Params]:
    if start is None:
        start = _start(points, params)
    kind = "full" if params.full else "diagonal"
    return Problem(
        inputs=narrowed({"points": points, "start": start}),
        outputs={
            "mixture": Buffer(start.shape),
            "previous": Buffer(start.shape),  # What the last step started from.
            # The mean for a point: at the start, and then after each step.
            "log_likelihoods": Buffer((params.iterations + 1,), "float64"),
        },
        params=params,
        shape=f"{format_shape(points.shape)}, k={len(start):,}, {kind} covariances",
    )


def suited_reg(points: np.ndarray, origin: np.ndarray) -> float:
    """The default, scaled down to match if some column's variance is small."""
    variances, _ = _survey(points)
    # A column that varies only in the last digits of a float64 is constant.
    least = variances[variances > (1e-14 * origin) ** 2].min(initial=1)
    if least >= _SMALL_VARIANCE:
        return DEFAULT_REG
    if DEFAULT_REG * least < _LOWEST_REG:
        raise InputError(
            f"a column's variance is {least:.2g}, which needs a reg below the least that float32 "
            f"allows, {_LOWEST_REG:g}; rescale the data"
        )
    return float(f"{DEFAULT_REG * least:.0e}")


def _start(points: np.ndarray, params: Params) -> np.ndarray:
    (rows, d), k = points.shape, params.k
    if k > rows:
        raise InputError(f"k={k:,} is more than the {rows:,} rows; use --set k={rows} or less")
    try:
        start = empty((k, 1 + d + (d * d if params.full else d)))
    except InputError as error:
        remedy = "--set covariance=diag" if params.full else "a smaller k"
        raise InputError(f"{k:,} components of {d:,} columns: {error}; use {remedy}") from None
    variances, spans = _survey(points)
    _require_scale(spans, params.reg)
    weights, means, covariances = split(start, d, params.full)
    firsts = np.resize(first_distinct(points, k), k) if params.init == "distinct" else slice(k)
    weights[:], means[:], covariances[:] = 1 / k, points[firsts], 0
    diagonals(covariances)[:] = variances + params.reg
    return start


def _survey(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's population variance and span, in one pass that holds a block at a time."""
    step, origin = max(1, _BLOCK_ELEMENTS // points.shape[1]), points[0].astype(np.float64)
    first, second, least, most = np.zeros((4, len(origin)))
    for row in range(0, len(points), step):
        gaps = np.subtract(points[row : row + step].T, origin[:, None], order="C")
        first += gaps.sum(axis=1)
        second += np.einsum("ji,ji->j", gaps, gaps)
        least, most = np.minimum(least, gaps.min(axis=1)), np.maximum(most, gaps.max(axis=1))
    return second / len(points) - (first / len(points)) ** 2, most - least


def _require_scale(spans: np.ndarray, reg: float) -> None:
    if not np.isfinite(spans).all():
        raise InputError("the points hold NaN or infinity")
    if spans.max() > GREATEST_SPAN:
        raise InputError(
            f"the widest column spans {spans.max():.3g}, and second moments need a span of at "
            f"most {GREATEST_SPAN:g} in float32; rescale the data"
        )
    if (least := float(spans @ spans) / GREATEST_DISTANCE) > reg:
        raise InputError(
            f"reg={reg:g} is too small for columns that span {spans.max():.3g}: distances from a "
            f"collapsed component would overflow float32; use --set reg={2 * least:.0e} or more"
        )
