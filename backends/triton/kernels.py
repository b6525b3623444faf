"""A kernel that only makes Triton start: it builds its driver and hashes itself on first use."""

import triton
import triton.language as tl


@triton.jit
def copy_one(source, target):
    tl.store(target, tl.load(source))
