"""y += a·x in Numba-CUDA, against NumPy. The reference changes y, so y is the output."""

import numpy as np
from numba import cuda

import crosskernel


@cuda.jit
def add_scaled(a, x, y):
    index = cuda.grid(1)
    if index < len(y):
        y[index] += a * x[index]


def saxpy_numba(a, x, y):
    add_scaled[(len(y) + 255) // 256, 256](y.dtype.type(a), x, y)


def saxpy_numpy(a, x, y):
    y += a * x


def inputs(count):
    return 2.5, np.random.rand(count).astype("float32"), np.random.rand(count).astype("float32")


result = crosskernel.bench(
    {"numba": crosskernel.on("cupy", saxpy_numba)},  # Numba's kernels take CuPy's arrays.
    reference=saxpy_numpy,
    inputs=inputs,
    over={"count": [1_000_000]},
)
