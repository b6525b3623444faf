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
    Centred,
    Exhibit,
    InputError,
    Problem,
    Rows,
    Work,
    by_input_row,
    counted,
    exhibit,
    extremes_of,
    first_distinct,
    is_image,
    read_stacked,
    write_array,
    write_image,
    write_joined,
)

from .cases import CASES
from .checking import check
from .inputs import Params, clustering
from .reference import oracle
from .rounding import centres_and_inertia

__all__ = ["CASES", "Params", "check", "oracle"]

TITLE = "k-means"
PATTERN = "generalised reduction"
CONTAINS = {"reduction": "rodinia", "tiled product": "embeddings"}
EQUALITY = (
    "Every label is a nearest centre within float32 rounding, which TF32 does not meet. Centres "
    "are their points' means and sizes add up. Inertia is within 1e-5 of what those labels and "
    "centres give, and within 1e-3 of a float64 run. The centres are those of that run's last "
    "pass and not an earlier one's, as far as rounding lets them be told apart."
)
BENCHMARK = {"iterations": 20, "converge": False}
ROWS = Rows("reduction", ("points", "labels"))
_TO_SIMPLE = ("host_update", "atomics", "replicated")
_TO_TUNED = ("shuffled", "shared", "tiled", "fused")
LADDERS = {"cuda": (*_TO_SIMPLE, "simple", *_TO_TUNED, "tuned")}
# What a part of a problem keeps. Five passes outweigh setting up. With 2^28 of rows × (k + d),
# tuned NumPy uses 16 threads. With 4,096 rows, each of 16 gets a 256-row chunk of scikit-learn's.
LEAST_PASSES, BUSY_WORK, LEAST_ROWS = 5, 1 << 28, 4096
TYPICAL_ROWS = 128  # To a centre. Fewer converge early, and a peer that then stops looks too fast.


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    table = read_stacked(paths, params, dtype=None)
    source, notes = Centred.of(table), table.notes
    is_picture = table.values.shape[1] in (1, 3)  # Two of its colours make none.
    image_shape = table.image_shape if is_picture else None
    problem = clustering(source.narrowed(), params, image_shape, source=source)
    start = problem.inputs["start"]
    if params.init == "distinct" and (found := len(first_distinct(start, len(start)))) < len(start):
        notes += (f"only {counted(found, 'distinct row')}, so the other clusters are empty",)
    return dataclasses.replace(problem, notes=notes)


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
    centres, inertia = centres_and_inertia(problem, outputs)
    return {
        "rows": len(outputs["labels"]),
        "iterations": int(outputs["passes"]),
        "inertia": inertia,
        "sizes": outputs["sizes"].tolist(),
        "centres": centres.tolist(),
    }


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A picture in its centres' colours, the labels as .npy, or the input with its labels."""
    suffix, labels, table = path.suffix.lower(), outputs["labels"], problem.context["source"].table
    centres, _ = centres_and_inertia(problem, outputs)
    if suffix == ".npy":
        write_array(path, by_input_row(table, labels, -1))
    elif suffix == ".csv":
        write_joined(path, table, {"cluster": labels})
    elif is_image(path) and problem.context["image_shape"]:
        write_image(path, _picture(problem, centres.astype(np.float32)[labels]), table.depth)
    else:
        raise InputError(f"{path}: write .csv, .npy or, from one picture, another picture")


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    if not problem.context["image_shape"]:
        return []
    centres, credit = outputs["centres"], problem.context.get("credit", "")
    source = problem.context["source"]
    origin, depth = (source.origin.astype(np.float32), source.table.depth) if source else (0, None)
    shown = {
        f"Before{credit}": problem.inputs["points"],
        f"After: {len(centres)} colours": centres[outputs["labels"]],
    }
    return [
        exhibit(title, _picture(problem, pixels + origin), depth=depth)
        for title, pixels in shown.items()
    ]


def _picture(problem: Problem[Params], pixels: np.ndarray) -> np.ndarray:
    picture = pixels.reshape(*problem.context["image_shape"], -1)
    return picture[..., 0] if picture.shape[-1] == 1 else picture
