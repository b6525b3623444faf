"""One fused loop with an online softmax, a query in each lane, and products in registers."""

from crosskernel.kit import Buffer, Job, OpenMP, blocks, dtypes

from .workload import Params

TUNABLE = {"tile": (128, 32, 64, 256)}  # Keys. A strip's scores for them should stay in L1.
ROWS = 8  # The most columns of V that a product takes at once.
kernels = OpenMP(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    (heads, keys, d), tile = job.shapes["k"], job.tuning["tile"]
    return {"packed": Buffer((heads, blocks(keys, tile), 2, tile, blocks(d, ROWS) * ROWS))}


def run(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    q, k, v, out = job.arrays.q, job.arrays.k, job.arrays.v, job.arrays.out
    packed, causal = job.arrays.packed, int(job.params.causal)
    width, threads = packed.shape[-1], job.hardware.processors
    compiled = kernels(T=dtypes.to_c(q.dtype), TILE=job.tuning["tile"])
    compiled.pack(k, v, packed, heads, keys, d, width)
    compiled.attend(q, packed, out, heads, queries, keys, d, width, causal, threads)
