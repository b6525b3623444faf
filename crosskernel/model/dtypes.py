"""The types that an array may have, and what each library and language calls them.

A type is named as NumPy names it. NumPy has no bfloat16 of its own: importing `ml_dtypes` adds it,
and makes `np.dtype("bfloat16")` work. NumPy does not class it as a float, so ask `is_float`, and
never `dtype.kind`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np

from ..system.errors import InputError, Unavailable

DEFAULT = "float32"
HALVES = ("float16", "bfloat16")
FLOATS = (DEFAULT, *HALVES, "float64")
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
ALL = (*FLOATS, *INTEGERS)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

# NVRTC has no <stdint.h>, so the integers are spelled out.
_C_TYPES = {
    "float32": "float",
    "float16": "float16",
    "bfloat16": "bfloat16",
    "float64": "double",
    "int8": "signed char",
    "int16": "short",
    "int32": "int",
    "int64": "long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned",
    "uint64": "unsigned long long",
    "bool": "bool",
}
_CUDA_TYPES = {**_C_TYPES, "float16": "__half", "bfloat16": "__nv_bfloat16"}
_FROM_C = {
    **{c_type: name for types in (_C_TYPES, _CUDA_TYPES) for name, c_type in types.items()},
    **{f"{name}_t": name for name in INTEGERS},
    "_Float16": "float16",
    "__bf16": "bfloat16",
    "half": "float16",
    "nv_bfloat16": "bfloat16",
    "uint": "uint32",
    "unsigned int": "uint32",
    "long": "long",
    "size_t": "uintp",
    "ptrdiff_t": "intp",
}
_LONG_FORMS = {"f": "float", "bf": "bfloat", "i": "int", "u": "uint"}


@lru_cache(typed=True)  # Timed calls ask, and NumPy takes microseconds to spell a name.
def name_of(dtype: Any) -> str:
    """NumPy's name for a type of NumPy, CuPy, torch, Triton or Taichi, or for a name."""
    if not isinstance(dtype, str | type | np.dtype):
        # These print as torch.float32, as fp32 in Triton, and as f32 in Taichi.
        dtype = str(dtype).removeprefix("torch.")
        if short := re.fullmatch(r"(bf|f|i|u)p?(\d+)", dtype):
            dtype = _LONG_FORMS[short[1]] + short[2]
    return str(np.dtype(dtype).name)


def is_float(dtype: Any) -> bool:
    return "float" in name_of(dtype)


def finfo(dtype: Any) -> Any:
    """`numpy.finfo`, for bfloat16 too."""
    return ml_dtypes.finfo(name_of(dtype))


def narrowed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays, with those of floats as float32. The others are not copied."""
    return {
        name: array.astype(np.float32, copy=False) if is_float(array.dtype) else array
        for name, array in arrays.items()
    }


def holding(*kinds: Any) -> str:
    """The type among `ALL` in which NumPy would combine these. Truth values count as integers."""
    common = np.result_type(*kinds).name
    return common if common in ALL else "uint8" if common == "bool" else "float64"


def converted(values: np.ndarray, dtype: Any, source: str) -> np.ndarray:
    """A table's values in that type. Floats may be rounded, but nothing overflows or is cut."""
    if values.dtype == (dtype := to_numpy(dtype)):
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        result = values.astype(dtype)
        if is_float(dtype):
            lost = ~np.isfinite(result)
        else:  # Each comparison alone misses something: a last digit, or a wrapped sign.
            lost = (result.astype(values.dtype) != values) | (result != values)
    if lost.any():
        row, column = np.unravel_index(lost.argmax(), values.shape)
        raise InputError(
            f"{source}, row {row + 1}, column {column + 1} of the numbers: {dtype} cannot hold "
            f"{values[row, column]!s}; choose another --dtype"
        )
    return result


def to_numpy(dtype: Any) -> np.dtype:
    """CuPy uses NumPy's types, so this serves it too."""
    return np.dtype(name_of(dtype))


def to_torch(dtype: Any) -> Any:
    import torch

    return getattr(torch, name_of(dtype))


def to_taichi(dtype: Any) -> Any:
    import taichi

    if not hasattr(taichi, name := name_of(dtype)):
        raise Unavailable(f"Taichi has no {name}")
    return getattr(taichi, name)


def to_c(dtype: Any) -> str:
    """The half types are those of the launcher's <halves.h>, which any compiler can build."""
    return _C_TYPES[name_of(dtype)]


def to_cuda(dtype: Any) -> str:
    """The launcher includes the half types' headers where a macro names one."""
    return _CUDA_TYPES[name_of(dtype)]


def from_c(c_type: str) -> np.dtype | None:
    """Of a type of C or CUDA, if it is known. A vector, such as float4, has its elements' type."""
    name = _FROM_C.get(c_type) or _FROM_C.get(re.sub("[24]$", "", c_type))
    return np.dtype(name) if name else None


def as_memoryview(array: np.ndarray) -> memoryview:
    """`array.data`, which refuses bfloat16."""
    return (array.view(np.uint16) if array.dtype == BFLOAT16 else array).data


def as_tensor(array: np.ndarray) -> Any:
    """A torch tensor in the same memory. `torch.from_numpy` refuses bfloat16."""
    import torch

    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_array(array: Any) -> np.ndarray:
    """A NumPy array in the same host memory. `numpy.asarray` refuses a bfloat16 tensor."""
    if not isinstance(array, np.ndarray) and str(getattr(array, "dtype", "")) == "torch.bfloat16":
        return np.asarray(array.view(to_torch("int16"))).view(BFLOAT16)
    return np.asarray(array)
