"""Handing arrays from one library to another, on the same device and where possible in place."""

import sys
from functools import cache
from typing import Any, Literal

import numpy as np

from ..model.dtypes import BFLOAT16, as_array, as_tensor, name_of, to_numpy, to_taichi, to_torch
from ..system.errors import Unavailable

Kind = Literal["numpy", "torch", "cupy", "taichi", "jax"]
_TYPES: dict[Kind, str] = {
    "torch": "Tensor",
    "cupy": "ndarray",
    "jax": "Array",
    "taichi": "Ndarray",
}


def kind_of(value: object) -> Kind | None:
    """The library of a dense array, or None for anything else. It imports nothing."""
    if isinstance(value, np.ndarray):
        return "numpy"
    for kind, name in _TYPES.items():
        if isinstance(value, getattr(sys.modules.get(kind), name, ())):
            return kind
    return None


def is_on_gpu(array: Any) -> bool:
    kind = kind_of(array)
    if kind == "jax":
        return any(device.platform == "gpu" for device in array.devices())
    return kind == "cupy" or (kind == "torch" and array.is_cuda)


def to_host(array: Any) -> np.ndarray:
    """Any array or number as a NumPy array, which shares its memory if that is on the host."""
    kind = kind_of(array)
    if kind == "torch":
        return as_array(array.detach().cpu().resolve_conj().resolve_neg())
    if kind == "taichi":
        return np.asarray(array.to_numpy())
    return np.asarray(array.get() if kind == "cupy" else array)


def lies_in(array: Any, storage: Any) -> bool:
    """Whether it starts inside that C-ordered array, as a view of it does."""
    start, base = _address(array), _address(storage)
    return bool(start and base and array.nbytes and base <= start < base + storage.nbytes)


def _address(array: Any) -> int:
    """Or 0 for a number, and for the arrays of JAX and Taichi, which have no views."""
    kind = kind_of(array)
    if kind == "torch":
        return int(array.data_ptr())
    return array.ctypes.data if kind == "numpy" else array.data.ptr if kind == "cupy" else 0


def convert(array: Any, kind: Kind) -> Any:
    """A device's own array (NumPy's, torch's or CuPy's), as a function of that kind takes it."""
    if kind_of(array) == kind or kind in ("numpy", "cupy"):
        return array
    if kind == "torch":
        return as_tensor(array)
    if kind == "taichi":  # Its arrays cannot share memory, so they are copies.
        import taichi

        copy = taichi.ndarray(to_taichi(_for_taichi(array).dtype), tuple(array.shape))
        copy_with_taichi(array.contiguous() if kind_of(array) == "torch" else array.copy(), copy)
        return copy
    import jax

    if jax.dtypes.canonicalize_dtype(dtype := to_numpy(array.dtype)) != dtype:
        raise Unavailable(f"JAX would narrow {dtype}", "export JAX_ENABLE_X64=1")
    if kind_of(array) == "torch":
        return jax.numpy.from_dlpack(array.contiguous())
    return jax.device_put(array, jax.devices("cpu")[0]).block_until_ready()


def storage_of(array: Any) -> tuple[np.ndarray, tuple[int, ...] | None, int]:
    """A host copy of the memory that an array spans, with its strides and offset in elements.

    A C-ordered array keeps its shape, and has no strides.
    """
    kind = kind_of(array)
    if kind == "torch" and not array.is_contiguous():
        strides = tuple(array.stride())
    elif kind in ("numpy", "cupy") and not array.flags.c_contiguous:
        if any(stride % array.itemsize for stride in array.strides):  # A field of a record.
            return np.array(to_host(array), order="C"), None, 0
        strides = tuple(stride // array.itemsize for stride in array.strides)
    else:
        host = to_host(array)
        return host if is_on_gpu(array) else host.copy(), None, 0
    reaches = [(extent - 1) * stride for extent, stride in zip(array.shape, strides, strict=True)]
    # With negative strides, the lowest address is not the first element's.
    lowest = array[tuple(slice(-1 if reach < 0 else 0, None) for reach in reaches)]
    span = strided(lowest, (1 + sum(map(abs, reaches)),), (1,))
    return np.array(to_host(span)), strides, -sum(min(reach, 0) for reach in reaches)


def strided(array: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    """A view that starts at the array's first element. The strides are in elements."""
    kind = kind_of(array)
    if kind == "torch":
        return array.as_strided(shape, strides)
    view = sys.modules[str(kind)].lib.stride_tricks.as_strided
    if array.dtype == BFLOAT16:
        return strided(array.view(np.uint16), shape, strides).view(BFLOAT16)
    return view(array, shape, tuple(stride * array.itemsize for stride in strides))


def copy_with_taichi(source: Any, target: Any) -> None:
    """Between a Taichi array and a C-ordered one of NumPy or torch, in either direction."""
    import taichi

    _taichi_copy()(_for_taichi(source), _for_taichi(target))
    taichi.sync()


def _for_taichi(array: Any) -> Any:
    """Taichi has no bfloat16, so it gets the bits, as int16."""
    if name_of(array.dtype) != "bfloat16":
        return array
    return array.view(to_torch("int16") if kind_of(array) == "torch" else np.int16)


def _taichi_copy() -> Any:
    import taichi

    return _copy_kernel(taichi.lang.impl.get_runtime())


@cache
def _copy_kernel(runtime: object) -> Any:
    """One for each `ti.init`, which discards earlier kernels' code."""
    import taichi as ti

    @ti.kernel
    def copy(source: ti.types.ndarray(), target: ti.types.ndarray()):  # type: ignore  # noqa: ANN202
        for index in ti.grouped(source):
            target[index] = source[index]

    return copy
