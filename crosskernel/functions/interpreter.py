"""Letting a Triton file that was written for a GPU run, unchanged, in Triton's interpreter."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np

from ..devices.gpu import NO_GPU, find_gpu
from ..model.dtypes import BFLOAT16
from ..system.errors import Unavailable

_INTERPRETER = "triton.runtime.interpreter"


@contextmanager
def interpreting(on_launch: Callable[[], object] = lambda: None) -> Iterator[None]:
    """`on_launch` is called for each kernel that is interpreted. Triton is left as it was.

    Raises Unavailable if a kernel finds neither a GPU nor the interpreter.
    """
    asked = os.environ.get("TRITON_INTERPRET") == "1"
    with ExitStack() as stack:
        if _INTERPRETER in sys.modules or (asked and find_spec("triton")):
            for owner, name, replacement in _patches(on_launch, asked or not find_gpu()):
                stack.enter_context(patch.object(owner, name, replacement))
        try:
            yield
        except RuntimeError as error:
            if not str(error).startswith("0 active drivers"):
                raise
            reason = f"{NO_GPU}; to check it anyway, set TRITON_INTERPRET=1 before importing Triton"
            raise Unavailable(reason, "export TRITON_INTERPRET=1") from None


def _patches(on_launch: Callable[[], object], untuned: bool) -> Iterator[tuple[Any, str, Any]]:
    module = import_module(_INTERPRETER)
    launch, patch_tensor = module.GridExecutor.__call__, module._patch_lang_tensor

    def noted_launch(executor: Any, /, *args: Any, **kwargs: Any) -> Any:
        on_launch()
        return launch(executor, *args, **kwargs)

    def with_index(tensor: Any, *rest: Any) -> None:
        """For `range(n)`. Before Triton 3.7, it converts n in a way that NumPy 2.4 refuses."""
        patch_tensor(tensor, *rest)
        tensor.__index__ = lambda scalar: int(scalar.handle.data.item())

    yield module.GridExecutor, "__call__", noted_launch
    yield module, "_patch_lang_tensor", with_index
    builder = module.InterpreterBuilder
    for name in ("binary_op", "unary_op", "create_dot"):
        yield builder, name, _widening(module, getattr(builder, name), narrow=name != "create_dot")
    for name in ("cast_impl", "create_fp_to_fp"):
        yield builder, name, _casting(module, getattr(builder, name))
    if untuned:  # The autotuner times with the GPU's driver, so its first configuration runs.
        tuner = import_module("triton.runtime").Autotuner
        yield tuner, "_bench", lambda *arguments, **options: [0.0] * 3
        yield tuner, "check_disk_cache", lambda tuner, key, configs, search: search()


def _is_bfloat16(module: Any, value: Any) -> bool:
    return isinstance(value, module.TensorHandle) and value.dtype.scalar == module.tl.bfloat16


def _widened(module: Any, value: Any) -> Any:
    if not _is_bfloat16(module, value):
        return value
    return module.TensorHandle(value.data.view(BFLOAT16).astype(np.float32), module.tl.float32)


def _narrowed(module: Any, values: np.ndarray) -> Any:
    return module.TensorHandle(values.astype(BFLOAT16).view(np.uint16), module.tl.bfloat16)


def _widening(module: Any, operation: Any, narrow: bool) -> Callable[..., Any]:
    """The interpreter keeps bfloat16 as its bits, and would do arithmetic on those as integers."""

    def in_float32(builder: Any, *operands: Any) -> Any:
        result = operation(builder, *(_widened(module, operand) for operand in operands))
        if narrow and _is_bfloat16(module, operands[0]) and result.data.dtype.kind == "f":
            return _narrowed(module, result.data)
        return result

    return in_float32


def _casting(module: Any, cast: Any) -> Callable[..., Any]:
    """It also cuts off bits on the way to bfloat16, where a GPU rounds to the nearest."""

    def rounding(builder: Any, source: Any, target: Any, *mode: Any) -> Any:
        source = _widened(module, source)
        if target.scalar == module.tl.bfloat16 and "RTZ" not in str(mode):
            return _narrowed(module, source.data)
        if target.scalar == source.dtype.scalar:
            return source
        return cast(builder, source, target, *mode)

    return rounding
