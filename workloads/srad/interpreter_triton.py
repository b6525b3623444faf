"""Keeping Triton's interpreter usable on a real picture."""

import triton

_MOST_PROGRAMS, _LARGEST_BLOCK = 4, 1 << 18


def fitted(block: int, count: int) -> int:
    """The interpreter pays by the operation, not the element, so it gets fewer, larger blocks."""
    if triton.knobs.runtime.interpret and count > _MOST_PROGRAMS * block:
        return min(triton.next_power_of_2(count), _LARGEST_BLOCK)
    return block
