"""On Hopper, warps specialise: some fetch in bulk, and others overlap `wgmma` with the softmax."""

from crosskernel.kit import Buffer, Job, Kernels, blocks, dtypes, tensor_map

from . import cuda_fused, cuda_mma
from .parts.choice_cuda import PTX_TYPES, best_kernel
from .schedule import heads_together
from .slabs import packed
from .workload import Params

TUNABLE = {"stages": (2, 3)}  # Buffers for K, and for V. Four would not fit in shared memory.
TILE, PANEL_COLUMNS, PANEL_BYTES, BARRIER_BYTES, THREADS = 128, 64, 16 << 10, 1024, 384
kernels = Kernels(__file__)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return best_kernel(job) != "fused"


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return {
        "wgmma": ("cuda_fused.py", "slabs.py", "cuda_mma.py"),
        "mma": ("cuda_fused.py", "slabs.py", "cuda_tuned.cu"),
        "fused": ("cuda_mma.py", "cuda_tuned.cu"),
    }[best_kernel(job)]


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"taken": Buffer(1, "int32")} if uses_tensor_cores(job) else packed(job)


def run(job: Job[Params]) -> None:
    {"wgmma": on_hopper, "mma": cuda_mma.run, "fused": cuda_fused.run}[best_kernel(job)](job)


def on_hopper(job: Job[Params]) -> None:
    (heads, queries, d), keys = job.shapes["q"], job.shapes["k"][1]
    dtype, stages, taken = job.dtypes["q"], job.tuning["stages"], job.arrays.taken
    compiled = kernels(T=dtypes.to_cuda(dtype), PTX_TYPE=PTX_TYPES[dtype], D=d, STAGES=stages)
    q, k, v = (
        tensor_map(a, (1, TILE, PANEL_COLUMNS)) for a in (job.arrays.q, job.arrays.k, job.arrays.v)
    )
    grid = min(job.hardware.processors, heads * blocks(queries, TILE))
    shared_bytes = (1 + 2 * stages) * blocks(d, PANEL_COLUMNS) * PANEL_BYTES + BARRIER_BYTES
    sizes = heads, queries, keys, int(job.params.causal), heads_together(job, 2)
    compiled.reset[1, 1](taken)
    compiled.attend[grid, THREADS, shared_bytes](q, k, v, job.arrays.out, taken, *sizes)
