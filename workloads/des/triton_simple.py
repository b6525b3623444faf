"""A program per run of blocks, with the tables in global memory."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .tables import BOXES, FINAL, INITIAL, box_keys
from .workload import Params

TUNABLE = {"block": (512, 128, 256, 1024)}


@triton.jit
def permute(block, table):
    moved = tl.zeros_like(block)
    for byte in tl.static_range(8):
        moved |= tl.load(table + 256 * byte + (block >> 8 * byte & 255))
    return moved


# A program owns BLOCK blocks of the message, and takes them through all sixteen rounds. A look-up
# is a load from computed addresses: the tables are small, so the cache serves them.
@triton.jit
def cipher(source, target, keys, boxes, initial, final, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    state = permute(tl.load(source + i, mask=i < count, other=0), initial)
    left, right = (state >> 32).to(tl.uint32), state.to(tl.uint32)
    for turn in range(16):
        wide = right.to(tl.int64)
        wrapped = wide << 33 | wide << 1 | wide >> 31  # The expansion wraps round at both ends.
        for box in tl.static_range(8):
            six = (wrapped >> 28 - 4 * box ^ tl.load(keys + 8 * turn + box)) & 63
            left ^= tl.load(boxes + 64 * box + six)
        left, right = right, left
    state = right.to(tl.int64) << 32 | left.to(tl.int64)
    tl.store(target + i, permute(state, final), mask=i < count)


def run(job: Job[Params]) -> None:
    source, target = job.arrays.source, job.arrays.target
    tables = map(job.send, (box_keys(job.params), BOXES, INITIAL, FINAL))
    count = len(source)
    block = interpreter_block(job.tuning["block"], count)
    cipher[(blocks(count, block),)](source, target, *tables, count, BLOCK=block)
