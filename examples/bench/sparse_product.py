"""A sparse matrix times a vector in float64, in Triton and Numba, against SciPy.

The arrays are made on the host, so the GPU's total includes its transfers.
"""

import numba
import numpy as np
import scipy.sparse
import torch
import triton
import triton.language as tl

import crosskernel


# A program owns a row, and walks its entries a block at a time.
@triton.jit
def multiply_row(starts, columns, values, x, y, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    end = tl.load(starts + row + 1)
    sums = tl.zeros((BLOCK,), tl.float64)
    for start in range(tl.load(starts + row), end, BLOCK):
        entries = start + tl.arange(0, BLOCK)
        inside = entries < end
        picked = tl.load(x + tl.load(columns + entries, mask=inside), mask=inside, other=0.0)
        sums += tl.load(values + entries, mask=inside, other=0.0) * picked
    tl.store(y + row, tl.sum(sums))


def product_triton(matrix, x):
    y = x.new_empty(matrix.shape[0])
    parts = matrix.crow_indices(), matrix.col_indices(), matrix.values()
    multiply_row[(len(y),)](*parts, x, y, BLOCK=32, num_warps=1)
    return y


@numba.njit(parallel=True)
def multiply_rows(starts, columns, values, x, y):
    for row in numba.prange(len(y)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry] * x[columns[entry]]
        y[row] = total


def product_numba(matrix, x):
    y = np.empty(matrix.shape[0])
    multiply_rows(matrix.indptr, matrix.indices, matrix.data, x, y)
    return y


def inputs(rows):
    places = np.random.randint(rows, size=(2, 16 * rows), dtype=np.int32)
    matrix = scipy.sparse.coo_array((np.random.randn(16 * rows), places), (rows, rows))
    return matrix.tocsr(), np.random.randn(rows)


result = crosskernel.bench(
    {"triton": crosskernel.on("torch", product_triton), "numba": product_numba},
    reference=lambda matrix, x: matrix @ x,
    inputs=inputs,
    over={"rows": [100_000 if torch.cuda.is_available() else 50]},
)
