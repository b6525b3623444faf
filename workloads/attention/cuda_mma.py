"""Both products move to tensor cores, by `mma`, and the weights never leave the registers."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes

from .parts.choice_cuda import PTX_TYPES, require_rung
from .schedule import heads_together
from .workload import Params

DTYPES = ("float16", "bfloat16")
WARPS = 4  # Registers allow a multiprocessor two such blocks, whose phases then overlap.
kernels = Kernels(__file__)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return True


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_rung(job, "mma")
    return {}


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    dtype = job.dtypes["q"]
    compiled = kernels(
        T=dtypes.to_cuda(dtype),
        PTX_TYPE=PTX_TYPES[dtype],
        D=d,
        WARPS=WARPS,
        CAPABILITY=job.hardware.capability,
    )
    arrays = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    compiled.attend[heads * blocks(queries, 16 * WARPS), 32 * WARPS](
        *arrays, heads, queries, keys, int(job.params.causal), heads_together(job, 2)
    )
