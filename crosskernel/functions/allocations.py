"""Poison and guard bands for the arrays that a function allocates itself.

An allocator hands back freed memory, which may well hold the reference's answer. So while a
function is checked, `empty` and its kin give poison, and they and `zeros` give it between bands.
Only calls from the user's own code are changed, and none during a timed round.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from ..devices.host import InPlace
from ..harness.measuring.guards import Banded, guarded, poison_for
from ..model.backend import Transfers
from ..model.dtypes import BFLOAT16, to_torch
from ..model.problem import MAX_ELEMENTS, Buffer
from .arguments import TYPES
from .arrays import kind_of, strided, to_host

LIBRARIES = frozenset(
    {"torch", "triton", "numpy", "scipy", "cupy", "cupyx", "jax", "numba", "taichi", "warp"}
)
_EMPTY = frozenset({"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"})
_ZEROS = frozenset({"zeros", "zeros_like", "new_zeros"})
_MOST_BANDED = 64  # Banded arrays are kept until they are inspected. Later ones get poison alone.


@dataclass(frozen=True)
class _Like(InPlace):
    """Allocates in the library and on the device of an existing array, and reads any array."""

    array: Any = None

    def allocate(self, buffer: Buffer) -> Any:
        if kind_of(self.array) == "torch":
            return self.array.new_empty(buffer.shape, dtype=to_torch(buffer.dtype))
        return sys.modules[str(kind_of(self.array))].empty(buffer.shape, buffer.dtype)

    def download(self, array: Any, host: np.ndarray) -> np.ndarray:
        return to_host(array)

    def fill(self, array: Any, value: float) -> None:
        if kind_of(array) == "cupy" and array.dtype == BFLOAT16:  # As bits, which need no header.
            array, value = array.view(np.uint16), np.array(value, BFLOAT16).view(np.uint16).item()
        array[...] = value


class _Allocated(Banded):
    def damage(self, name: str, path: Transfers) -> str:
        """It need not be on the row's device, so the row's path may be unable to read it."""
        return super().damage(name, _Like())


class Allocations:
    def __init__(self, room_bytes: int = 0, truth: bool = True) -> None:
        """`room_bytes` is the most that arrays with bands may take. `truth` poisons Booleans."""
        self.room_bytes, self.truth = room_bytes, truth
        self.bands: dict[str, Banded] = {}
        self._watching = False

    @contextmanager
    def watched(self, numpy_too: bool = True) -> Iterator[None]:
        """Triton's compiler knows a module by its exact type, and a kernel may name `np.pi`."""
        with ExitStack() as stack:
            for name in ("numpy", "cupy") if numpy_too else ("cupy",):
                if name in sys.modules:
                    stack.enter_context(self._watching_module(sys.modules[name]))
            if "torch" in sys.modules:
                stack.enter_context(self._torch_mode())
            self._watching = True
            stack.callback(setattr, self, "_watching", False)
            yield

    @contextmanager
    def _watching_module(self, module: ModuleType) -> Iterator[None]:
        """Its attributes stay as they are, since compilers such as Numba know them by identity."""
        allocations, plain = self, type(module)

        class Watched(ModuleType):
            def __getattribute__(self, name: str) -> Any:
                found = super().__getattribute__(name)
                if name in _EMPTY or name in _ZEROS:
                    caller = sys._getframe(1)
                    if name in caller.f_code.co_names and is_users(caller):
                        return partial(allocations._allocate, name, found)
                return found

        module.__class__ = Watched
        try:
            yield
        finally:
            module.__class__ = plain

    def _torch_mode(self) -> Any:
        import torch

        allocations = self

        class Watched(torch.overrides.TorchFunctionMode):
            def __torch_function__(
                self, function: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                made = function(*args, **(kwargs or {}))
                if torch.compiler.is_compiling():
                    return made
                name = getattr(function, "__name__", "")
                if (name in _EMPTY or name in _ZEROS) and is_users(caller := sys._getframe(1)):
                    ordinary = type(made) is torch.Tensor and made.layout == torch.strided
                    if ordinary and not (made.requires_grad or "out" in (kwargs or {})):
                        return allocations._treated(name, made, caller)
                return made

        return Watched()

    def _allocate(self, name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        made = function(*args, **kwargs)
        ordinary = self._watching and kind_of(made) and type(made).__name__ == "ndarray"
        return self._treated(name, made, sys._getframe(1)) if ordinary else made

    def _treated(self, name: str, array: Any, caller: FrameType) -> Any:
        dtype, shape = str(array.dtype).removeprefix("torch."), tuple(array.shape)
        if dtype not in TYPES or not 0 < math.prod(shape) <= MAX_ELEMENTS:
            return array
        poison = self.truth if dtype == "bool" else poison_for(dtype)
        value, is_tensor = poison if name in _EMPTY else 0, kind_of(array) == "torch"
        strides = array.stride() if is_tensor else [s // array.itemsize for s in array.strides]
        span = 1 + sum((extent - 1) * step for extent, step in zip(shape, strides, strict=True))
        buffer = Buffer(shape if span == math.prod(shape) else span, dtype)
        pinned = is_tensor and not array.is_cuda and array.is_pinned()
        if pinned or len(self.bands) >= _MOST_BANDED or buffer.nbytes > self.room_bytes:
            _Like().fill(strided(array, (span,), (1,)), value)
            return array
        self.room_bytes -= buffer.nbytes
        banded = _Allocated(**vars(guarded(_Like(array), buffer, len(self.bands))))
        place = f"the array from {name} ({caller.f_code.co_name}, line {caller.f_lineno})"
        self.bands[place + f" (allocation {len(self.bands) + 1})" * (place in self.bands)] = banded
        _Like().fill(banded.array, value)
        inner = strided(banded.array, shape, tuple(strides))
        return inner.detach() if is_tensor else inner  # Autograd must not take it for a view.


def is_users(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in LIBRARIES and package != "crosskernel"
