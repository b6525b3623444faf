"""Counting a word's bits."""

import triton
import triton.language as tl


@triton.jit
def popcount(words):
    # libdevice's does not run in the interpreter. The compiler knows this idiom, and emits POPC.
    x = words.to(tl.uint32)
    x -= (x >> 1) & 0x55555555
    x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
    return ((((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24).to(tl.int32)
