"""The suite's operations, each with kernels that are right and kernels that have a bug."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

HALVES = (torch.float16, torch.bfloat16)
WIDE = (torch.float32, torch.float64)
EVERY = (*HALVES, *WIDE)


@dataclass(frozen=True)
class Kernel:
    function: Callable
    is_right: bool
    dtypes: tuple  # A bug is planted in the types whose own rounding does not hide it.


@dataclass
class Operation:
    reference: Callable
    inputs: Callable
    kernels: dict[str, Kernel] = field(default_factory=dict)

    def right(self, dtypes=EVERY):
        return self._adding(True, dtypes)

    def bug(self, *dtypes):
        return self._adding(False, dtypes or EVERY)

    def _adding(self, is_right, dtypes):
        def add(function):
            self.kernels[function.__name__] = Kernel(function, is_right, dtypes)
            return function

        return add


def normal(dtype, *shapes):
    return tuple(torch.randn(shape, dtype=torch.float64).to(dtype) for shape in shapes)


def wide(x):
    """In the type that a kernel computes in."""
    return x.float() if x.dtype in HALVES else x


def as_tf32(x):
    """Rounded to ten bits after the point, as the tensor cores take a float32."""
    return ((x.contiguous().view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)
