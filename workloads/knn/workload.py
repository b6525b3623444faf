"""Exact k nearest neighbours: each query's nearest references, ordered by (distance, index)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.core.errors import InputError
from crosskernel.core.files import write_array, write_arrays, write_csv
from crosskernel.core.problem import Arrays, Problem, Rows, Work

from .cases import CASES
from .inputs import Params, read, search
from .reference import check, nearest_of, oracle

__all__ = ["CASES", "Params", "check", "oracle", "read"]

TITLE = "k nearest neighbours"
PATTERN = "generalised reduction"
EQUALITY = (
    "Each distance is within float32 rounding of that reference's own, and of the distance of that "
    "rank in a float64 search. Lists are ordered by (distance, index), and among exactly equal "
    "distances no earlier reference is passed over."
)
ROWS = Rows("reduction", ("references",))
TYPICAL_QUERIES = 512  # With fewer, preparing the references is no longer a small part of the time.


def work(problem: Problem[Params]) -> Work:
    (n, d), m = problem.inputs["references"].shape, len(problem.inputs["queries"])
    lists = problem.download_bytes
    return Work(problem.upload_bytes + lists, 2 * n * m * d, reduction_bytes=lists, uses_per_byte=m)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Evenly spaced queries, which are independent, and only then evenly spaced references."""
    references, queries = problem.inputs["references"], problem.inputs["queries"]
    factor = round(1 / fraction)
    cut = max(1, min(factor, len(queries) // TYPICAL_QUERIES))
    stride = max(1, min(round(factor / cut), len(references) // problem.params.k))
    return search(references[::stride], queries[::cut], problem.params)


def combine(problem: Problem[Params], parts: Sequence[tuple[int, Arrays]]) -> Arrays:
    """The whole problem's lists, from each shard's first row and the lists found in that shard.

    A shard of fewer than k references pads its lists with index -1 at an infinite distance.
    """
    lists = [
        {**part, "indices": np.where(part["indices"] < 0, -1, part["indices"] + int(first))}
        for first, part in parts
    ]
    return nearest_of(lists, problem.params.k)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {name: outputs[name].tolist() for name in ("indices", "distances")}


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A row for each neighbour as .csv, both arrays as .npz, or the indices as .npy."""
    suffix, indices, distances = path.suffix.lower(), outputs["indices"], outputs["distances"]
    if suffix == ".npy":
        write_array(path, indices)
    elif suffix == ".npz":
        write_arrays(path, {"indices": indices, "distances": distances})
    elif suffix == ".csv":
        rows = ([*at, indices[at], distances[at]] for at in np.ndindex(indices.shape))
        write_csv(path, ["query", "rank", "index", "distance"], rows)
    else:
        raise InputError(f"{path}: write .csv, .npz or, for the indices alone, .npy")
