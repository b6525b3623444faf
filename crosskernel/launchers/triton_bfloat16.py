"""Making Triton's interpreter compute in bfloat16 as a GPU does.

It keeps bfloat16 as bits, and would add those as integers. It also cuts off digits on the way to
bfloat16, where a GPU rounds to the nearest. So a right kernel would be called wrong.
"""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import numpy as np

from ..model.dtypes import BFLOAT16

_ROUNDED = ("binary_op", "unary_op", "ternary_op", "create_fma")


def mend_triton_interpreter() -> None:
    """For the rest of this process."""
    for owner, name, replacement in patches():
        setattr(owner, name, replacement)


def patches() -> Iterator[tuple[Any, str, Any]]:
    """Each is a class of the interpreter, the name of a method, and what replaces that."""
    module = import_module("triton.runtime.interpreter")
    builder, tl, plain_sum = module.InterpreterBuilder, module.tl, module.ReduceOps.sum

    def is_bfloat16(value: Any) -> bool:
        return isinstance(value, module.TensorHandle) and value.dtype.scalar == tl.bfloat16

    def widened(value: Any) -> Any:
        if not is_bfloat16(value):
            return value
        return module.TensorHandle(value.data.view(BFLOAT16).astype(np.float32), tl.float32)

    def narrowed(values: Any) -> Any:
        return module.TensorHandle(np.asarray(values).astype(BFLOAT16).view(np.uint16), tl.bfloat16)

    def in_float32(operation: Any, rounds: bool) -> Callable[..., Any]:
        def method(self: Any, *operands: Any) -> Any:
            result = operation(self, *map(widened, operands))
            if rounds and result.data.dtype.kind == "f" and any(map(is_bfloat16, operands)):
                return narrowed(result.data)
            return result

        return method

    def rounding(cast: Any) -> Callable[..., Any]:
        def method(self: Any, source: Any, target: Any, *mode: Any) -> Any:
            source = widened(source)
            if target.scalar == tl.bfloat16 and "RTZ" not in str(mode):
                return narrowed(source.data)
            same = target.scalar == source.dtype.scalar
            return source if same else cast(self, source, target, *mode)

        return method

    def total(self: Any, tensor: Any) -> Any:
        if not is_bfloat16(tensor.handle):
            return plain_sum(self, tensor)
        sums = np.sum(widened(tensor.handle).data, axis=self.axis, keepdims=self.keep_dims)
        return self.to_tensor(narrowed(sums).data[()], tl.bfloat16)

    for name in (*_ROUNDED, "create_dot"):  # A product's accumulator is never bfloat16.
        yield builder, name, in_float32(getattr(builder, name), rounds=name in _ROUNDED)
    for name in ("cast_impl", "create_fp_to_fp"):
        yield builder, name, rounding(getattr(builder, name))
    yield module.ReduceOps, "sum", total
