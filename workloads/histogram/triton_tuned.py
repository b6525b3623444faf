"""Counting as a matrix product of 8-bit flags, on the tensor cores."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from .triton_simple import clear
from .workload import Params

TUNABLE = {"block": (512, 128, 256, 1024), "programs_each": (64, 16, 32)}
LEAST_BYTES = 1 << 13  # For one program, to repay its 256 atomics.
MOST_BYTES = 1 << 22  # For one program. Each adds up to 16 × 16 to a 32-bit sum.


@triton.jit
def flags(words, least):
    """16 where a byte's low hexadecimal digit is at least `least`, and otherwise 0.

    Adding 16 − least to a digit carries into its fifth bit in just that case. One addition does it
    for all four bytes of a word, and the compiler sees that unpacking them moves nothing.
    """
    carries = ((words & 0x0F0F0F0F) + (16 - least) * 0x01010101) & 0x10101010
    even = tl.join(carries.to(tl.int8), (carries >> 16).to(tl.int8))
    odd = tl.join((carries >> 8).to(tl.int8), (carries >> 24).to(tl.int8))
    return tl.join(even, odd).reshape(16, 4 * words.shape[1])


@triton.jit
def minus_next(table, digit, AXIS: tl.constexpr):
    """From the counts of "at least this digit" to those of "exactly this digit"."""
    following = tl.gather(table, tl.minimum(digit + 1, 15).broadcast_to(16, 16), AXIS)
    return table - tl.where(digit < 15, following, 0)


# Triton has no shared memory to count in, but it has tensor cores. A byte is two hexadecimal
# digits. Make one matrix of flags for the high digits and one for the low, with a row for each of
# the 16 digits and a column for each byte. Their product counts, for every (h, l), the bytes whose
# digits are at least h and at least l. No byte takes an atomic, so the values do not matter.
#
# Told that `counts` is aligned, the compiler would give a thread four neighbouring bins, and the
# final atomics would not be coalesced.
@triton.jit(do_not_specialize=["count"], do_not_specialize_on_alignment=["counts"])
def histogram(values, counts, count, BLOCK: tl.constexpr):
    all_words = values.to(tl.pointer_type(tl.int32))
    high, low = tl.arange(0, 16)[:, None], tl.arange(0, 16)[None, :]
    table = tl.zeros((16, 16), tl.int32)
    block = tl.program_id(0)
    while block < count // BLOCK:
        words = tl.load(all_words + block * (BLOCK // 4) + tl.arange(0, BLOCK // 4))[None, :]
        highs, lows = flags(words >> 4, high), flags(words, high)
        table = tl.dot(highs, tl.trans(lows), table, out_dtype=tl.int32)
        block += tl.num_programs(0)
    own = minus_next(minus_next(table // (16 * 16), high, 0), low, 1)
    tl.atomic_add(counts + 16 * high + low, own, sem="relaxed")
    if tl.program_id(0) == 0:  # The bytes after the last whole block.
        i = count // BLOCK * BLOCK + tl.arange(0, BLOCK)
        value = tl.load(values + i, mask=i < count, other=0).to(tl.int32)
        tl.atomic_add(counts + value, 1, mask=i < count, sem="relaxed")


def uses_tensor_cores(job: Job[Params]) -> bool:
    return True


def run(job: Job[Params]) -> None:
    values, counts = job.arrays.values, job.arrays.counts
    block = interpreter_block(job.tuning["block"], len(values) // 2, most=1 << 15)
    most = job.hardware.processors * job.tuning["programs_each"]
    clear[(1,)](counts)
    programs = max(min(blocks(len(values), LEAST_BYTES), most), blocks(len(values), MOST_BYTES))
    histogram[(programs,)](values, counts, len(values), block, num_warps=1)
