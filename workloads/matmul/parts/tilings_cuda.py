"""How a block divides its tile of c, for the kernels that load through registers."""

from typing import Any, NamedTuple

from crosskernel.kit import Job, Kernels, blocks, dtypes

from ..workload import Params

PTX_TYPES = {"float16": '"f16"', "bfloat16": '"bf16"'}


class Tiling(NamedTuple):
    """Each field becomes a macro of the same name, in capitals."""

    tile_m: int
    tile_n: int
    depth: int  # Of a step along k.
    own_m: int  # The sums of one thread, or with tensor cores of one warp.
    own_n: int
    threads: int
    resident: int  # The blocks that should fit a multiprocessor, which bounds their registers.

    def tiles(self, m: int, n: int) -> int:
        return blocks(m, self.tile_m) * blocks(n, self.tile_n)

    def macros(self) -> dict[str, Any]:
        return {name.upper(): value for name, value in self._asdict().items()}


BY_THREADS = Tiling(128, 128, depth=8, own_m=8, own_n=8, threads=256, resident=2)


def fits_tensor_cores(job: Job[Params]) -> bool:
    """Turing brought `mma` for float16, and Ampere for bfloat16."""
    least = {"float16": 75, "bfloat16": 80}.get(job.dtypes["c"])
    return least is not None and job.hardware.capability >= least


def run_rung(job: Job[Params], kernels: Kernels, tiling: Tiling, **macros: int | str) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    (m, k), n = a.shape, b.shape[1]
    compiled = kernels(T=dtypes.to_cuda(c.dtype), **tiling.macros(), **macros)
    compiled.multiply[tiling.tiles(m, n), tiling.threads](a, b, c, m, n, k)
