"""Keeping Triton's interpreter usable on real inputs. Importing this imports Triton."""

import triton


def interpreter_block(block: int, count: int, most: int = 1 << 18) -> int:
    """On a GPU, `block` itself. The interpreter pays by the operation and not by the element, so
    it gets blocks that cover `count` in two programs, up to `most`."""
    if triton.knobs.runtime.interpret:
        return max(block, min(triton.next_power_of_2(count) // 2, most))
    return block
