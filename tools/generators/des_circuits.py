"""Writes DES's `circuits.py`, in about ten minutes: `python -m tools.generators.des_circuits`.

A wire is known by its truth table, a 64-bit number with a bit for each input of the box. A first
circuit comes from splitting on one input after another. Then gates are rewired at random, in any
way that leaves the outputs as they are, and those that nothing reads any more are dropped.
"""

import itertools
import random
import textwrap
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from workloads.des.standard import BOXES

ALL = 2**64 - 1
INPUTS = tuple(sum(1 << x for x in range(64) if x >> (5 - i) & 1) for i in range(6))
# Many short walks find a promising start, and a long one goes on from the best of them.
STARTS, SHORT_WALK, LONG_WALK = 14, 4_000, 30_000

Gate = tuple[int, int, int, int]  # A table, and the wires a, b and c. Bit 4a + 2b + c is its value.


class Circuit(NamedTuple):
    """Wires count the inputs and then the gates. The last four gates are the outputs, and read
    only two wires, which leaves them room for the bit of the left half that they are added to."""

    gates: list[Gate]
    wires: list[int]


def cells(a: int, b: int, c: int) -> list[int]:
    """The inputs of the box at which three wires hold 000, 001 and so on."""
    return [x & y & z for x in (ALL ^ a, a) for y in (ALL ^ b, b) for z in (ALL ^ c, c)]


def value(gate: Gate, wires: Sequence[int]) -> int:
    table, a, b, c = gate
    return sum(x for i, x in enumerate(cells(wires[a], wires[b], wires[c])) if table >> i & 1)


@cache
def _choices(count: int, inputs: int) -> np.ndarray:
    pairs_or_triples = itertools.combinations_with_replacement(range(count), inputs)
    return np.array([(*chosen, chosen[-1])[:3] for chosen in pairs_or_triples]).T.copy()


def find_gate(
    wires: Sequence[int], usable: Sequence[int], inputs: int, on: int, off: int, rng: random.Random
) -> Gate | None:
    """Any gate on usable wires that is 1 throughout `on` and 0 throughout `off`."""
    tables = np.array([wires[i] for i in usable], np.uint64)
    sides, found = (~tables, tables), _choices(len(usable), inputs)
    for x, y, z in itertools.product(sides, repeat=3):
        cell = x[found[0]] & y[found[1]] & z[found[2]]
        found = found[:, (cell & np.uint64(on) == 0) | (cell & np.uint64(off) == 0)]
    if not found.size:
        return None
    a, b, c = (usable[i] for i in found[:, rng.randrange(found.shape[1])])
    table = sum(
        (1 if cell & on else 0 if cell & off else rng.getrandbits(1)) << i
        for i, cell in enumerate(cells(wires[a], wires[b], wires[c]))
    )
    return table, a, b, c


def first_circuit(targets: Sequence[int], rng: random.Random) -> Circuit:
    gates: list[Gate] = []
    wires, order = list(INPUTS), rng.sample(INPUTS, 6)

    def build(on: int, off: int, depth: int) -> int:
        while not (gate := find_gate(wires, range(len(wires)), 3, on, off, rng)):
            for side in (order[depth], ALL ^ order[depth]):
                build(on & side, off & side, depth + 1)
        gates.append(gate)
        wires.append(value(gate, wires))
        return len(wires) - 1

    ends = {target: build(target, ALL ^ target, 0) for target in rng.sample(targets, 4)}
    return tidied([*gates, *((0xF0, ends[t], ends[t], ends[t]) for t in targets)])


def tidied(gates: Sequence[Gate]) -> Circuit:
    """Only the gates that the outputs need, each after those that it reads."""
    kept: list[Gate] = []
    wires, moved = list(INPUTS), {i: i for i in range(6)}

    def keep(wire: int) -> int:
        if wire not in moved:
            table, a, b, c = gates[wire - 6]
            kept.append((table, keep(a), keep(b), keep(c)))
            moved[wire] = len(wires)
            wires.append(value(kept[-1], wires))
        return moved[wire]

    outputs = [(table, keep(a), keep(b), keep(c)) for table, a, b, c in gates[-4:]]
    return Circuit(kept + outputs, wires + [value(gate, wires) for gate in outputs])


def walk(circuit: Circuit, steps: int, rng: random.Random) -> Circuit:
    for _ in range(steps):
        gates, wires = circuit
        chosen, inner = rng.randrange(6, len(wires)), len(wires) - 4
        flipped, affected = list(wires), {chosen}
        flipped[chosen] ^= ALL
        for wire in range(chosen + 1, len(wires)):
            if affected.intersection(gates[wire - 6][1:]):
                flipped[wire] = value(gates[wire - 6], flipped)
                affected.add(wire)
        matters = 0  # The inputs of the box at which an output depends on the chosen wire.
        for output in range(inner, len(wires)):
            matters |= flipped[output] ^ wires[output]
        usable = [wire for wire in range(inner) if wire not in affected]
        on, off = matters & wires[chosen], matters & ~wires[chosen]
        if gate := find_gate(wires, usable, 3 if chosen < inner else 2, on, off, rng):
            circuit = tidied([*gates[: chosen - 6], gate, *gates[chosen - 5 :]])
    return circuit


def search(
    box: int, starts: int = STARTS, short_walk: int = SHORT_WALK, long_walk: int = LONG_WALK
) -> list[Gate]:
    """The gates of one box, with their wires numbered as `circuits.py` has them."""
    entries = [int(BOXES[box, x >> 4 & 2 | x & 1, x >> 1 & 15]) for x in range(64)]
    targets = [sum(1 << x for x in range(64) if entries[x] >> bit & 1) for bit in (3, 2, 1, 0)]
    rng = random.Random(box)
    tried = (walk(first_circuit(targets, rng), short_walk, rng) for _ in range(starts))
    best = walk(min(tried, key=lambda circuit: len(circuit.gates)), long_walk, rng)
    place = [*range(6), *range(10, len(best.wires) + 4)]
    gates = [(table, place[a], place[b], place[c]) for table, a, b, c in best.gates]
    for bit, (table, a, b, _) in enumerate(gates[-4:]):  # Its c was b again, and is now the left's.
        with_left = sum(((table >> (i & 6 | i >> 1 & 1) ^ i) & 1) << i for i in range(8))
        gates[bit - 4] = (with_left, a, b, 6 + bit)
    return gates


def main() -> None:
    path, texts = Path(__file__).parents[2] / "workloads" / "des" / "circuits.py", []
    for box in range(8):
        gates = search(box)
        print(f"box {box + 1}: {len(gates)} gates", flush=True)
        words = " ".join("{:#04x},{},{},{}".format(*gate) for gate in gates)
        texts.append(textwrap.fill(words, 100, initial_indent="    ", subsequent_indent="    "))
    before, _, after = path.read_text(encoding="utf-8").rsplit('"""', 2)
    text = "\n\n".join(texts)
    path.write_text(f'{before}"""\n{text}\n"""{after}', encoding="utf-8")


if __name__ == "__main__":
    main()
