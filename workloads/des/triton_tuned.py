"""Bit slicing (see slicing.py): S-boxes are circuits, and each of their wires is a tensor."""

import triton
import triton.language as tl

from crosskernel.kit import Job, blocks, interpreter_block

from . import slicing
from .circuits import CIRCUITS
from .parts.interpreter_triton import INTERPRETED, plain_gate
from .workload import Params

# `multiply`: whether the key is added by a multiplication, in place of an XOR. `unroll`: rounds
# that are unrolled together. A pair of rounds need not swap the halves.
TUNABLE = {"block": (128, 64, 256), "multiply": (1, 0), "unroll": (2, 1)}
ENTRY, EXIT, EXPANSION = map(tl.constexpr, (slicing.ENTRY, slicing.EXIT, slicing.EXPANSION))
PERMUTATION, ADDED_TO = tl.constexpr(slicing.PERMUTATION), tl.constexpr(slicing.ADDED_TO)
GATES = tl.constexpr(tuple(sum(circuit, ()) for circuit in CIRCUITS))  # Flat: four numbers a gate.
SELECT = tl.constexpr(0xCA)  # The truth table of "b where a, otherwise c".


@triton.jit
def lop3(TABLE: tl.constexpr, a, b, c):
    # A gate is one LOP3, which computes any bitwise function of three words, given its truth table.
    # Plain operators would compile to more instructions.
    asm: tl.constexpr = f"lop3.b32 $0, $1, $2, $3, {TABLE};"
    return tl.inline_asm_elementwise(asm, "=r,r,r,r", [a, b, c], tl.uint32, True, 1)


gate = plain_gate if INTERPRETED else lop3


@triton.jit
def transpose(words):
    # Transposes two 32×32 matrices of bits, the blocks' low and high words, to turn blocks into
    # planes or back. Each level swaps bits between neighbouring words, since `tl.split` can
    # separate only those. It then moves the low bit of the words' index to the top, which makes the
    # next level's pairs neighbours.
    for level in tl.static_range(5):
        low = tl.full((), 0xFFFFFFFF // ((1 << (1 << level)) + 1), tl.uint32)
        a, b = tl.split(words.reshape(words.shape[0], 2, 16, 2))
        a, b = gate(SELECT, low, a, b << (1 << level)), gate(SELECT, low, a >> (1 << level), b)
        words = tl.join(a, b).permute(0, 1, 3, 2).reshape(words.shape)
    return words


@triton.jit
def split_planes(words):
    # Turns a tile of 64 words a thread into a tuple of 64 tensors. Triton cannot index a tile, but
    # splitting and joining a thread's own values costs no instruction.
    planes = (words,)
    for level in tl.static_range(6):
        evens, odds = (), ()
        for i in tl.static_range(1 << level):
            even, odd = tl.split(planes[i].reshape(words.shape[0], 32 >> level, 2))
            evens += (even,)
            odds += (odd,)
        planes = evens + odds
    return planes


@triton.jit
def join_planes(planes):
    # The inverse of `split_planes`.
    for level in tl.static_range(6):
        joined = ()
        for i in tl.static_range(32 >> level):
            pair = tl.join(planes[i], planes[i + (32 >> level)])
            joined += (pair.reshape(pair.shape[0], 2 << level),)
        planes = joined
    return planes[0]


@triton.jit
def pick(planes, ORDER: tl.constexpr, COUNT: tl.constexpr):
    # A permutation. It only reorders a tuple while compiling, so it costs nothing.
    picked = ()  # type: tuple
    for i in tl.static_range(COUNT):
        picked += (planes[ORDER[i]],)
    return picked


@triton.jit
def one_round(state, keys, two, MULTIPLY: tl.constexpr):
    # left, right = right, left ^ f(right, key), where `state` is the left planes and then the
    # right.
    expanded, left, sums = pick(state[32:], EXPANSION, 48), pick(state, ADDED_TO, 32), ()
    for box in tl.static_range(8):
        wires = ()  # type: tuple
        for i in tl.static_range(6 * box, 6 * box + 6):
            # Add the round key. A key plane is 0 or −1, so x + key × (2x + 1) equals x ^ key. It
            # runs on the multiplier, which is otherwise idle while gates keep the logic unit busy.
            # `two` is an argument because a literal 2 would be compiled to a shift, on the logic
            # unit.
            x, key = expanded[i], tl.load(keys + i).to(tl.uint32)
            wires += (x + key * (two * x + 1) if MULTIPLY else x ^ key,)
        wires += left[4 * box : 4 * box + 4]
        for i in tl.static_range(0, len(GATES[box]), 4):
            a, b, c = wires[GATES[box][i + 1]], wires[GATES[box][i + 2]], wires[GATES[box][i + 3]]
            wires += (gate(GATES[box][i], a, b, c),)
        sums += wires[len(wires) - 4 :]
    return state[32:] + pick(sums, PERMUTATION, 32)


# A program owns 32 × BLOCK blocks, 32 for each thread, as 64 planes in registers. It takes them
# through all 16 rounds without reading a table.
# Triton is not told that the arrays are aligned. It would widen the loads, which would spread a
# thread's 32 blocks over several threads.
@triton.jit(do_not_specialize=["count"], do_not_specialize_on_alignment=["source", "target"])
def cipher(
    source,
    target,
    keys,
    count,
    two,
    BLOCK: tl.constexpr,
    MULTIPLY: tl.constexpr,
    UNROLL: tl.constexpr,
):
    i = (tl.program_id(0) * 32 + tl.arange(0, 32)[None, :]) * BLOCK + tl.arange(0, BLOCK)[:, None]
    loaded = tl.load(source + i, mask=i < count, other=0)
    words = tl.join(loaded.to(tl.uint32), (loaded >> 32).to(tl.uint32)).permute(0, 2, 1)
    state = pick(split_planes(transpose(words)), ENTRY, 64)
    for turn in tl.range(16, loop_unroll_factor=UNROLL):
        state = one_round(state, keys + 48 * turn, two, MULTIPLY)
    words = transpose(join_planes(pick(state[32:] + state[:32], EXIT, 64)).reshape(BLOCK, 2, 32))
    low, high = tl.split(words.permute(0, 2, 1))
    tl.store(target + i, high.to(tl.int64) << 32 | low.to(tl.int64), mask=i < count)


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return () if INTERPRETED else ("parts/interpreter_triton.py",)


def run(job: Job[Params]) -> None:
    source, target, tuning = job.arrays.source, job.arrays.target, job.tuning
    count, keys = len(source), job.send(slicing.key_planes(job.params))
    block = interpreter_block(tuning["block"], blocks(count, 32), 1 << 16)
    cipher[(blocks(count, 32 * block),)](
        source,
        target,
        keys,
        count,
        2,
        block,
        tuning["multiply"],
        tuning["unroll"],
        num_warps=block // 32,
    )
