"""k-means' cases. Smaller sizes have fewer rows; `small` keeps the shape that kernels see."""

import dataclasses
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from crosskernel.kit import Case, Problem, Settings, Size, empty, read_image

from .inputs import Params, clustering

_BLOCK = 1 << 14


def photo(params: Params, rng: np.random.Generator, stride: int) -> Problem[Params]:
    package = find_spec("sklearn")
    assert package and package.origin
    pixels = read_image(Path(package.origin).parent / "datasets" / "images" / "china.jpg")
    pixels = pixels[::stride, ::stride]
    problem = clustering(pixels.reshape(-1, 3), params, (pixels.shape[0], pixels.shape[1]))
    credit = " (photo: danielbuechele, CC BY 2.0, from scikit-learn)"
    return dataclasses.replace(problem, context={**problem.context, "credit": credit})


def uniform(
    params: Params, rng: np.random.Generator, rows: int, dimensions: int
) -> Problem[Params]:
    return clustering(rng.random(dtype=np.float32, out=empty((rows, dimensions))), params)


def mixture(
    params: Params, rng: np.random.Generator, rows: int, dimensions: int, groups: int
) -> Problem[Params]:
    """With fewer groups than centres, several centres share a group, and near ties are common."""
    means = rng.standard_normal((groups, dimensions), dtype=np.float32)
    points = rng.standard_normal(dtype=np.float32, out=empty((rows, dimensions)))
    for first in range(0, rows, _BLOCK):
        block = points[first : first + _BLOCK]
        block += means[rng.integers(groups, size=len(block))]
    return clustering(points, params)


def _sizes(full: Settings, small: Settings, tiny: Settings) -> dict[Size, Settings]:
    return {"full": full, "small": {**full, **small}, "tiny": {**full, "iterations": 3, **tiny}}


CASES = (
    Case(
        "photo",
        "A photograph's pixels, reduced to a palette",
        photo,
        _sizes({"stride": 1, "k": 64, "init": "kmeans++"}, {"stride": 2}, {"stride": 19, "k": 19}),
    ),
    Case(
        "rodinia",
        "Rodinia's shape: wide points and few centres, so memory is the limit",
        uniform,
        _sizes({"rows": 819_200, "dimensions": 34, "k": 5}, {"rows": 40_960}, {"rows": 601}),
        default=True,
    ),
    Case(
        "plane",
        "Points in the plane, where comparing costs as much as measuring",
        uniform,
        _sizes(
            {"rows": 4_194_304, "dimensions": 2, "k": 100},
            {"rows": 32_768},
            {"rows": 1_031, "k": 21},
        ),
    ),
    Case(
        "many",
        "Short points and many centres, so arithmetic is the limit",
        mixture,
        _sizes(
            {"rows": 2_000_000, "dimensions": 8, "k": 400, "groups": 100},
            {"rows": 8_000},
            {"rows": 701, "k": 43, "groups": 11},
        ),
    ),
    Case(
        "embeddings",
        "Long vectors and many centres, where assigning is a matrix product",
        mixture,
        _sizes(
            {"rows": 1_048_576, "dimensions": 128, "k": 1_024, "groups": 256},
            # So few rows settle in the sixth pass, where scikit-learn would stop.
            {"rows": 4_096, "iterations": 5},
            {"rows": 331, "dimensions": 70, "k": 75, "groups": 19},
        ),
    ),
)
