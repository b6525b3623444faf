"""Triton's interpreter, which has no assembly, and pays by the operation whatever its width."""

from typing import Any

import triton

INTERPRETED = triton.knobs.runtime.interpret
_WIDEST = 1 << 16


def widened(block: int, count: int) -> int:
    """On a GPU, `block` itself. In the interpreter, enough to cover `count` in two programs."""
    return min(max(block, triton.next_power_of_2(count) // 2), _WIDEST) if INTERPRETED else block


def plain_gate(table: Any, *wires: Any) -> Any:
    """A gate by `and` and `xor`: its value if the first wire is 0, and what a 1 there changes."""
    if not wires:
        return 0xFFFFFFFF * int(table)
    high, low = divmod(int(table), 1 << (1 << len(wires) - 1))
    value = plain_gate(low, *wires[1:])
    return value if high == low else wires[0] & plain_gate(high ^ low, *wires[1:]) ^ value
