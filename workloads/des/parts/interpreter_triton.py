"""Triton's interpreter, which has no assembly."""

import dataclasses
import itertools
from typing import Any

import triton
import triton.language as tl

INTERPRETED = triton.knobs.runtime.interpret


def plain_gate(table: Any, a: Any, b: Any, c: Any) -> Any:
    """What `lop3` gives. It works on the arrays inside the tensors, which is many times faster."""
    cells = itertools.product(*((~wire.handle.data, wire.handle.data) for wire in (a, b, c)))
    data = sum(x & y & z for i, (x, y, z) in enumerate(cells) if int(table) >> i & 1)
    return tl.tensor(dataclasses.replace(c.handle, data=data), c.type)
