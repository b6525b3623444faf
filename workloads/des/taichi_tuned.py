"""Bit slicing: a thread holds 32 blocks, a bit of each to a register, and S-boxes are circuits."""

import taichi as ti

from crosskernel.kit import Job, TaichiLauncher

from .circuits import CIRCUITS
from .parts.formulas_taichi import formula
from .slicing import ADDED_TO, ENTRY, EXIT, EXPANSION, PERMUTATION, key_planes
from .workload import Params

# `block`: Taichi asks for two blocks on each multiprocessor, so this also caps the registers.
# `multiply`: whether the key is added by a multiplication, in place of an XOR.
TUNABLE = {"block": (128, 64, 256), "multiply": (1, 0)}
Blocks, Keys = ti.types.ndarray(ti.i64, ndim=1), ti.types.ndarray(ti.i32, ndim=1)
Constant = ti.template()


@ti.func
def transpose(words: Constant):
    # Transposes two 32×32 matrices of bits, the blocks' low and high words, to turn blocks into
    # planes or back. It swaps the off-diagonal quarters of ever smaller squares.
    for step in ti.static((16, 8, 4, 2, 1)):
        for i in ti.static([i for i in range(64) if not i & step]):
            differ = (words[i] >> step ^ words[i + step]) & ti.u32(0xFFFFFFFF // ((1 << step) + 1))
            words[i] = words[i] ^ differ << step
            words[i + step] = words[i + step] ^ differ


@ti.func
def one_round(state: Constant, keys: Constant, first, two, MULTIPLY: Constant):
    # left, right = right, left ^ f(right, key), where `state` is the left planes and then the
    # right. `wires` and `sums` are Python lists, which exist only while the kernel is compiled.
    sums = []
    for box in ti.static(range(8)):
        wires = []
        for i in ti.static(range(6 * box, 6 * box + 6)):
            # Add the round key. A key plane is 0 or −1, so x + key × (2x + 1) equals x ^ key. It
            # runs on the multiplier, which is otherwise idle while gates keep the logic unit busy.
            # `two` is an argument because a literal 2 would be compiled to a shift, on the logic
            # unit.
            x, key = state[32 + EXPANSION[i]], ti.u32(keys[first + i])
            keyed = x + key * (two * x + 1) if ti.static(MULTIPLY) else x ^ key
            ti.static(wires.append(keyed))
        ti.static(wires.extend([state[i] for i in ADDED_TO[4 * box : 4 * box + 4]]))
        for table, a, b, c in ti.static(CIRCUITS[box]):
            wire = ti.static([formula(table, wires[a], wires[b], wires[c])])[0]
            ti.static(wires.append(wire))
        ti.static(sums.extend(wires[len(wires) - 4 :]))
    for i in ti.static(range(32)):
        state[i] = state[32 + i]
        state[32 + i] = sums[PERMUTATION[i]]


# A thread owns 32 blocks, as 64 planes in registers (see slicing.py), and takes them through all 16
# rounds without reading a table. It needs no shared memory, so it also runs on the CPU.
@TaichiLauncher
@ti.kernel
def cipher(
    source: Blocks,
    target: Blocks,
    keys: Keys,
    count: ti.i32,
    two: ti.u32,
    BLOCK: Constant,
    MULTIPLY: Constant,
):
    ti.loop_config(block_dim=BLOCK)
    for thread in range((count + 1023) // 1024 * 32):
        first = (thread >> 5 << 10) + (thread & 31)
        # A thread's blocks are 32 apart, so that a warp's loads are coalesced. Past the end it
        # repeats the last block, since a branch would keep the loads from overlapping.
        at = [ti.min(first + 32 * i, count - 1) for i in ti.static(range(32))]
        words = [ti.u32(source[i] >> half) for half in ti.static((0, 32)) for i in ti.static(at)]
        transpose(words)
        state = [words[i] for i in ti.static(ENTRY)]
        for turn in range(16):
            one_round(state, keys, 48 * turn, two, MULTIPLY)
        result = [state[i ^ 32] for i in ti.static(EXIT)]
        transpose(result)
        for i in ti.static(range(32)):
            target[at[i]] = ti.i64(result[32 + i]) << 32 | ti.i64(result[i])


def run(job: Job[Params]) -> None:
    source, target, keys = job.arrays.source, job.arrays.target, job.send(key_planes(job.params))
    cipher(source, target, keys, source.shape[0], 2, job.tuning["block"], job.tuning["multiply"])
