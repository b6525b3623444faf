"""Library calls that a user could make instead. None promises an order among equal distances."""

from functools import partial
from typing import Any

import numpy as np

from crosskernel.kit import Job, Peer

from .reference import ANY_TIE_ORDER
from .workload import Params

# Scores held at once: 1 GiB, which gives topk enough rows, or about a CPU's last-level cache.
_GPU_SCORES, _CPU_SCORES = 1 << 28, 1 << 23
_TREE_QUERIES = 256  # Fewer cannot repay building a tree, which `auto` does at low dimension.
_SPARE = 6  # Further neighbours for flashlib to rank again. At k=10 its lists hold 16 anyway.


def _found(indices: Any, distances: Any) -> dict[str, Any]:
    return {"indices": indices, "distances": distances, ANY_TIE_ORDER: True}


def _scikit_learn(job: Job[Params]) -> dict[str, Any]:
    from sklearn.neighbors import NearestNeighbors

    a = job.arrays
    algorithm = "auto" if len(a.queries) >= _TREE_QUERIES else "brute"
    model = NearestNeighbors(n_neighbors=job.params.k, algorithm=algorithm).fit(a.references)
    distances, indices = model.kneighbors(a.queries)
    return _found(indices.astype(np.int32), distances.astype(np.float32))


def _torch(job: Job[Params]) -> dict[str, Any]:
    import torch

    references, queries, k = job.arrays.references, job.arrays.queries, job.params.k
    if len(queries) == 1:
        nearest = torch.linalg.vector_norm(references - queries, dim=1).topk(k, largest=False)
        return _found(nearest.indices[None].int(), nearest.values[None])
    block = max(1, (_GPU_SCORES if references.is_cuda else _CPU_SCORES) // len(references))
    lengths = references.square().sum(dim=1)
    parts = [
        torch.addmm(lengths, part, references.T, alpha=-2).topk(k, largest=False)
        for part in queries.split(block)
    ]
    scores, indices = (torch.cat(column) for column in zip(*parts, strict=True))
    squares = scores + queries.square().sum(dim=1, keepdim=True)
    return _found(indices.int(), squares.clamp_(min=0).sqrt_())


def _flashlib(spare: int, job: Job[Params]) -> dict[str, Any]:
    """It chooses neighbours in TF32, and then measures those by direct differences."""
    from flashlib import flash_knn

    a, k = job.arrays, job.params.k
    squares, indices = flash_knn(a.queries, a.references, min(k + spare, len(a.references)))
    if spare:
        squares, places = squares.topk(k, largest=False)
        indices = indices.gather(1, places)
    return _found(indices.int(), squares.sqrt())


def _has_tf32(job: Job[Params]) -> bool:
    return job.hardware.capability >= 80


PEERS = (
    Peer(
        "scikit-learn",
        "numpy",
        _scikit_learn,
        requires=("sklearn", "sklearn.neighbors"),
        note=(
            "NearestNeighbors.fit and kneighbors, with their validation of the input. It uses "
            f"brute force below {_TREE_QUERIES} queries, and otherwise chooses its own algorithm. "
            "Equal distances come in any order."
        ),
    ),
    Peer(
        "torch",
        "torch",
        _torch,
        requires=("torch",),
        note=(
            "topk of stored float32 distances: direct differences for one query, and addmm in "
            "blocks for many, which cancels far from the origin. Equal distances come in any order."
        ),
    ),
    Peer(
        "flashlib",
        "torch",
        partial(_flashlib, 0),
        requires=("flashlib",),
        gpu_only=True,
        tensor_cores=_has_tf32,
        note=(
            "flash_knn on float32, with its own choice of tiles. It ranks an expanded square in "
            "TF32, which misses and misorders neighbours that are close together, and pads fewer "
            "than 16 columns to 16."
        ),
    ),
    Peer(
        "flashlib-reranked",
        "torch",
        partial(_flashlib, _SPARE),
        requires=("flashlib",),
        gpu_only=True,
        tensor_cores=_has_tf32,
        note=(
            f"flash_knn for k + {_SPARE} neighbours, and then topk of their exact distances. That "
            "repairs TF32's ranking unless many neighbours are closer together than its error."
        ),
    ),
)
