"""Exact k nearest neighbours: each query's nearest references, ordered by (distance, index)."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from crosskernel.kit import (
    Arrays,
    InputError,
    Problem,
    Rows,
    Work,
    write_array,
    write_arrays,
    write_csv,
    write_joined,
)

from .cases import CASES
from .inputs import Params, read, search
from .reference import check, nearest_of, oracle
from .rounding import by_query

__all__ = ["CASES", "Params", "check", "oracle", "read"]

TITLE = "k nearest neighbours"
PATTERN = "generalised reduction"
EQUALITY = (
    "Each distance is within float32 rounding of that reference's own, and of the distance of that "
    "rank in a float64 search. Lists are ordered by distance, and among exactly equal "
    "distances no earlier reference is passed over, except by libraries that promise no order."
)
ROWS = Rows("reduction", ("references",))
TYPICAL_QUERIES = 512  # With fewer, preparing the references is no longer a small part of the time.
LEAST_REFERENCES = 16 * 256  # In a part: a group for each of 16 threads to skim.
_HEADER = ("query", "rank", "index", "distance")


def work(problem: Problem[Params]) -> Work:
    (n, d), m = problem.inputs["references"].shape, len(problem.inputs["queries"])
    lists = problem.download_bytes
    return Work(problem.upload_bytes + lists, 2 * n * m * d, reduction_bytes=lists, uses_per_byte=m)


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Evenly spaced queries, which are independent, and only then evenly spaced references."""
    references, queries = problem.inputs["references"], problem.inputs["queries"]
    factor = round(1 / fraction)
    cut = max(1, min(factor, len(queries) // TYPICAL_QUERIES))
    least = max(problem.params.k, LEAST_REFERENCES)
    stride = max(1, min(round(factor / cut), len(references) // least))
    return search(references[::stride], queries[::cut], problem.params)


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The references are renumbered, and each query moves a quarter of the way to one of them.

    So both inputs change, and stay within the range that the first problem had.
    """
    references, queries = problem.inputs["references"], problem.inputs["queries"]
    targets = references[rng.integers(len(references), size=len(queries))]
    inputs = {
        "references": np.roll(references, rng.integers(1, max(2, len(references))), axis=0),
        "queries": queries + (targets - queries) / 4,
    }
    return dataclasses.replace(problem, inputs=inputs)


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
    """A query that was dropped has empty lists."""
    found = by_query(problem, outputs)
    answer = {name: lists.tolist() for name, lists in found.items()}
    for query in np.flatnonzero(found["indices"][:, 0] < 0):
        answer["indices"][query], answer["distances"][query] = [], []
    return answer


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A row for each neighbour as .csv, both arrays as .npz, or the indices as .npy."""
    suffix, found = path.suffix.lower(), by_query(problem, outputs)
    indices, distances = found.values()
    if suffix == ".npy":
        write_array(path, indices)
    elif suffix == ".npz":
        write_arrays(path, found)
    elif suffix == ".csv" and problem.params.missing == "drop":
        table = problem.context["queries"].table
        columns = zip(_HEADER, [*np.indices(indices.shape), indices, distances], strict=True)
        write_joined(path, table, {name: column[table.kept] for name, column in columns})
    elif suffix == ".csv":
        rows = ([*at, indices[at], distances[at]] for at in np.ndindex(indices.shape))
        write_csv(path, _HEADER, rows)
    else:
        raise InputError(f"{path}: write .csv, .npz or, for the indices alone, .npy")
