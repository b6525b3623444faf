"""k-means' parameters, and making a problem of a table of points."""

from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from crosskernel.kit import (
    Buffer,
    Centred,
    InputError,
    Problem,
    TableParams,
    extremes_of,
    first_distinct,
    format_shape,
    narrowed,
    read_table,
)

DEFAULT_K = 8
# Outside these, sums of squared differences overflow or vanish in float32.
LEAST_SPAN, GREATEST_SPAN = 1e-12, 1e14


class Params(TableParams, frozen=True, kw_only=True):
    k: Annotated[int, Meta(ge=1)] | None = None  # By default 8, or as many as `init`'s file has.
    iterations: Annotated[int, Meta(ge=1, le=10**9)] = 100
    init: str = "distinct"  # Or "first", "kmeans++", or a file of centres.
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0  # Of kmeans++.
    converge: bool = True  # Stop after the first pass that changes no label.


def clustering(
    points: np.ndarray,
    params: Params,
    image_shape: tuple[int, int] | None = None,
    start: np.ndarray | None = None,
    source: Centred | None = None,
) -> Problem[Params]:
    """`source` is the user's table, if the points were narrowed from one."""
    if start is None:
        start = _start(points, params, source)
        _require_scale(points, start)
    k = len(start)
    return Problem(
        inputs=narrowed({"points": points, "start": start}),
        outputs={
            "labels": Buffer((len(points),), "int32"),
            "centres": Buffer(start.shape),
            "chosen_by": Buffer(start.shape),  # The centres that the last pass assigned to.
            "sizes": Buffer((k,), "int32"),
            "inertia": Buffer((1,), "float64"),
        },
        params=params,
        shape=f"{format_shape(points.shape)}, k={k:,}",
        context={"image_shape": image_shape, "source": source},
    )


def _start(points: np.ndarray, params: Params, source: Centred | None) -> np.ndarray:
    is_file = params.init not in ("distinct", "first", "kmeans++")
    given = _read_centres(points, params, source) if is_file else None
    k = len(given) if given is not None else params.k or DEFAULT_K
    if k > len(points):
        remedy = (
            f"use --set k={len(points)} or less"
            if given is None
            else f"put fewer centres in {params.init}"
        )
        raise InputError(f"k={k:,} is more than the {len(points):,} rows; {remedy}")
    if given is not None:
        return given
    if params.init == "first":
        return points[:k].copy()
    if params.init == "distinct":
        # With fewer than k distinct rows, the other centres repeat them, and so stay empty.
        return points[np.resize(first_distinct(points, k), k)]
    from sklearn.cluster import kmeans_plusplus

    # It expands the square, which is accurate only about the mean.
    centred = points - points.mean(axis=0, dtype=np.float64)
    return points[kmeans_plusplus(centred, k, random_state=params.seed)[1]]


def _read_centres(points: np.ndarray, params: Params, source: Centred | None) -> np.ndarray:
    path = Path(params.init)
    if not path.exists():
        raise InputError(
            f'--set init={params.init}: not "distinct", "first", "kmeans++" or an existing file'
        )
    table = read_table(path, dtype=None)
    centres = table.values
    if centres.shape[1] != points.shape[1]:
        raise InputError(
            f"{path} has {centres.shape[1]} columns, but the points have {points.shape[1]}"
        )
    if params.k not in (None, len(centres)):
        raise InputError(f"{path} has {len(centres)} centres, but k={params.k}")
    return Centred(table, source.origin if source else np.zeros(1)).narrowed()


def _require_scale(points: np.ndarray, start: np.ndarray) -> None:
    bounds = extremes_of(points).astype(np.float64)
    if not (np.isfinite(bounds).all() and np.isfinite(start).all()):
        raise InputError("the points hold NaN or infinity")
    # Far starting centres can overflow, but cannot stop the points' own distances vanishing.
    for what, rows in (("points", bounds), ("points and centres", np.vstack([bounds, start]))):
        span = np.ptp(rows, axis=0).max()
        if span > GREATEST_SPAN or 0 < span < LEAST_SPAN:
            raise InputError(
                f"the widest column of the {what} spans {span:.3g}, and squared distances need a "
                f"span from {LEAST_SPAN:g} to {GREATEST_SPAN:g} in float32; rescale the data"
            )
