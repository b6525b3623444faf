"""Descriptions of arrays for Hopper's bulk copy engine (TMA).

A kernel takes one as `const __grid_constant__ TensorMap name`, and gives its address to
`cp.async.bulk.tensor`, with the coordinates of the last axis first.
"""

import ctypes
import math
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

DECLARATION = "struct alignas(64) TensorMap { unsigned char opaque[128]; };"
DTYPE = np.dtype([("opaque", np.uint8, 128)])
# The driver's codes. Elements are only moved, so they are described as unsigned integers.
_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
_FETCH_256_BYTES = 3


def tensor_map(
    array: Any, box: Sequence[int], swizzle_bytes: int = 128, shape: Sequence[int] = ()
) -> np.ndarray:
    """For copying boxes of a C-ordered array. Outside it, loads give zeros and stores are dropped.

    `shape` is the part of the array that counts, if that is not all of it.
    """
    size, box, shape = array.dtype.itemsize, tuple(box), tuple(shape or array.shape)
    strides = tuple(size * math.prod(array.shape[axis:]) for axis in range(1, array.ndim))
    row_bytes = box[-1] * size
    if any(stride % 16 for stride in (*strides, row_bytes)):
        raise ValueError(
            f"rows of {array.shape} and of its box {box} must be multiples of 16 bytes"
        )
    if len(box) != array.ndim or max(box) > 256 or 0 < swizzle_bytes < row_bytes:
        raise ValueError(f"{box} is no box of {array.shape} with a {swizzle_bytes}-byte swizzle")
    if isinstance(array, np.ndarray):  # Kernels are only being compiled.
        return np.zeros(1, DTYPE)
    return _encoded(array.data.ptr, size, shape, strides, box, swizzle_bytes)


@lru_cache(256)
def _encoded(
    address: int,
    size: int,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    box: tuple[int, ...],
    swizzle_bytes: int,
) -> np.ndarray:
    def last_first(kind: Any, values: tuple[int, ...]) -> Any:
        return (kind * 5)(*reversed(values))

    room = np.zeros(256, np.uint8)
    encoded = room[-room.ctypes.data % 128 :][:128]
    status = _driver().cuTensorMapEncodeTiled(
        ctypes.c_void_p(encoded.ctypes.data),
        _TYPES[size],
        len(shape),
        ctypes.c_void_p(address),
        last_first(ctypes.c_uint64, shape),
        last_first(ctypes.c_uint64, strides),
        last_first(ctypes.c_uint32, box),
        last_first(ctypes.c_uint32, (1,) * len(shape)),
        0,  # Not interleaved.
        _SWIZZLES[swizzle_bytes],
        _FETCH_256_BYTES,
        0,  # Zeros outside the array, not NaN.
    )
    if status:
        raise RuntimeError(f"cuTensorMapEncodeTiled failed with CUDA error {status}")
    return encoded.view(DTYPE)


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
