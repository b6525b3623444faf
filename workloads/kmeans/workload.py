"""Lloyd's k-means: assign each point to its nearest centre, then move each centre to their mean."""

import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from crosskernel.kit import (
    Arrays,
    Exhibit,
    InputError,
    Problem,
    Rows,
    Work,
    exhibit,
    extremes_of,
    is_image,
    read_stacked,
    write_array,
    write_csv,
    write_image,
)

from .cases import CASES
from .checking import check
from .inputs import Params, clustering
from .reference import oracle

__all__ = ["CASES", "Params", "check", "oracle"]

TITLE = "k-means"
PATTERN = "generalised reduction"
RESEMBLES = {"reduction": "rodinia", "tiled product": "embeddings"}
EQUALITY = (
    "Every label is a nearest centre within float32 rounding, which TF32 does not meet. Centres "
    "are their points' means and sizes add up. Inertia is within 1e-5 of what those labels and "
    "centres give, and within 1e-3 of a float64 run. The centres are those of that run's last "
    "pass and not an earlier one's, as far as rounding lets them be told apart."
)
BENCHMARK = {"iterations": 20, "converge": False}
ROWS = Rows("reduction", ("points", "labels"))
LADDERS = {"cuda": ("host_update", "atomics", "replicated", "simple", "tuned")}
# What a part of a problem keeps. Five passes outweigh setting up. With 2^28 of rows × (k + d),
# tuned NumPy uses 16 threads. With 4,096 rows, each of 16 gets a 256-row chunk of scikit-learn's.
LEAST_PASSES, BUSY_WORK, LEAST_ROWS = 5, 1 << 28, 4096
TYPICAL_ROWS = 128  # To a centre. Fewer converge early, and a peer that then stops looks too fast.


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    table = read_stacked(paths, params)
    is_picture = table.values.shape[1] in (1, 3)  # Two of its colours make none.
    problem = clustering(table.values, params, table.image_shape if is_picture else None)
    context = {**problem.context, "names": table.names}
    return dataclasses.replace(problem, notes=table.notes, context=context)


def work(problem: Problem[Params]) -> Work:
    if problem.params.converge:
        raise InputError("--set converge=true is for solve: timed rows must all do the same passes")
    rows, dimensions = problem.inputs["points"].shape
    k, passes = len(problem.inputs["start"]), problem.params.iterations
    return Work(
        4 * rows * dimensions,
        2 * rows * k * dimensions,
        passes,
        "pass",
        reduction_bytes=4 * k * (dimensions + 1),
        uses_per_byte=k * passes,
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Evenly spaced rows, since the first ones of a photo or a sorted file are not typical.

    Rows are cut while enough remain to keep every thread busy, and then passes. Only a row too slow
    for even that, such as one thread's, loses more rows.
    """
    points, start = problem.inputs["points"], problem.inputs["start"]
    (k, d), factor = start.shape, round(1 / fraction)
    spare = max(1, len(points) // max(BUSY_WORK // (k + d), TYPICAL_ROWS * k))
    cut = max(1, min(math.ceil(factor / spare), problem.params.iterations // LEAST_PASSES))
    stride = max(1, min(round(factor / cut), len(points) // max(k, LEAST_ROWS)))
    params = structs.replace(problem.params, iterations=problem.params.iterations // cut)
    return clustering(points[::stride], params, start=start)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """Shuffle the rows, reverse the centres, and multiply both by −2 or −1/2, whichever is towards
    a span of 1. That is exact in float32, so no tie is any nearer than it was."""
    points, start = problem.inputs["points"], problem.inputs["start"]
    factor = -0.5 if np.ptp(extremes_of(points), axis=0).max() > 1 else -2
    shuffled = points[rng.permutation(len(points))]
    shuffled *= factor
    return dataclasses.replace(problem, inputs={"points": shuffled, "start": factor * start[::-1]})


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {
        "rows": len(outputs["labels"]),
        "iterations": int(outputs["passes"]),
        "inertia": float(outputs["inertia"][0]),
        "sizes": outputs["sizes"].tolist(),
        "centres": outputs["centres"].tolist(),
    }


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A picture in its centres' colours, the labels as .npy, or the points with their labels."""
    suffix, labels = path.suffix.lower(), outputs["labels"]
    if suffix == ".npy":
        write_array(path, labels)
    elif suffix == ".csv":
        pairs = zip(problem.inputs["points"], labels, strict=True)
        rows = ([*point, label] for point, label in pairs)
        write_csv(path, [*problem.context["names"], "cluster"], rows)
    elif is_image(path) and problem.context["image_shape"]:
        write_image(path, _picture(problem, outputs["centres"][labels]))
    else:
        raise InputError(f"{path}: write .csv, .npy or, from one picture, another picture")


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    if not problem.context["image_shape"]:
        return []
    centres, credit = outputs["centres"], problem.context.get("credit", "")
    return [
        exhibit(f"Before{credit}", _picture(problem, problem.inputs["points"])),
        exhibit(f"After: {len(centres)} colours", _picture(problem, centres[outputs["labels"]])),
    ]


def _picture(problem: Problem[Params], pixels: np.ndarray) -> np.ndarray:
    picture = pixels.reshape(*problem.context["image_shape"], -1)
    return picture[..., 0] if picture.shape[-1] == 1 else picture
