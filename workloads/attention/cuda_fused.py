"""The three kernels become one, by an online softmax, so that scores stay in registers."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes

from .parts.choice_cuda import require_rung
from .schedule import heads_together
from .slabs import THREADS, TILE_K, TILE_Q, packed
from .workload import Params

kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_rung(job, "fused")
    return packed(job)


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    q, k, v, out = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    slabs = job.arrays.packed_k, job.arrays.packed_v
    compiled = kernels(T=dtypes.to_cuda(q.dtype), D=d)
    compiled.pack[heads * blocks(keys, TILE_K), THREADS](k, v, *slabs, keys)
    compiled.attend[heads * blocks(queries, TILE_Q), THREADS](
        q, *slabs, out, heads, queries, keys, int(job.params.causal), heads_together(job, 4)
    )
