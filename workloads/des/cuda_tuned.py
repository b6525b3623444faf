"""Bit slicing: a thread holds 32 blocks, a bit of each to a register, and S-boxes are circuits."""

from functools import cache

from crosskernel.kit import Job, Kernels, blocks

from .circuits import CIRCUITS
from .slicing import ADDED_TO, ENTRY, EXPANSION, key_planes
from .workload import Params

# `multiply`: whether the key is added by a multiplication, in place of an XOR. `unroll`: rounds
# that are unrolled together. A pair of rounds need not swap the halves.
TUNABLE = {"block": (128, 64, 256), "multiply": (1, 0), "unroll": (2, 1)}


@cache
def wired(block: int, multiply: int, unroll: int) -> Kernels:
    """The kernel, with the wiring and the circuits as macros."""
    gate = "w[n++]=gate<{}>(w[{}],w[{}],w[{}]);"
    cases = (
        f"case({box}):{''.join(gate.format(*g) for g in CIRCUITS[box])}break;" for box in range(8)
    )
    macros: dict[str, int | str] = {
        "CIRCUITS": "".join(cases),
        "ENTRY": ",".join(map(str, ENTRY)),
        "EXPANSION": ",".join(map(str, EXPANSION)),
        "ADDED_TO": ",".join(map(str, ADDED_TO)),
        "BLOCK": block,
        "MULTIPLY": multiply,
        "UNROLL": unroll,
    }
    return Kernels(__file__)(**macros)


def run(job: Job[Params]) -> None:
    source, target, keys = job.arrays.source, job.arrays.target, job.send(key_planes(job.params))
    count, block = len(source), job.tuning["block"]
    wired(**job.tuning).cipher[blocks(count, 32 * block), block](source, target, keys, count, 2)
