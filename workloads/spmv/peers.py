"""What a user would call instead."""

import copy
from functools import cache
from typing import Any

from scipy import sparse

from crosskernel.kit import Job, Peer

from .workload import Params


@cache
def _empty_matrix(kind: Any, rows: int, width: int, dtype: str) -> Any:
    return kind((rows, width), dtype=dtype)


def _matrix(kind: Any, job: Job[Params]) -> Any:
    """The job's arrays as a matrix. A constructor would inspect them, which is not the product."""
    a = job.arrays
    matrix = copy.copy(_empty_matrix(kind, len(a.y), len(a.x), job.dtypes["y"]))
    matrix.data, matrix.indices, matrix.indptr = a.values, a.columns, a.starts
    matrix.has_canonical_format = True
    return matrix


def with_cusparse(job: Job[Params]) -> None:
    from cupyx import cusparse
    from cupyx.scipy.sparse import csr_matrix

    cusparse.spmv(_matrix(csr_matrix, job), job.arrays.x, job.arrays.y)


def with_scipy(job: Job[Params]) -> dict[str, Any]:
    return {"y": _matrix(sparse.csr_array, job) @ job.arrays.x}


PEERS = (
    Peer("cusparse", "cupy", with_cusparse, ("cupy",), gpu_only=True),
    Peer("scipy", "numpy", with_scipy, ("scipy", "scipy.sparse"), serial=True),
)
