"""What a user would call instead: torch's attention, held to each of its kernels in turn."""

import warnings
from functools import partial
from typing import Any

from crosskernel.kit import Job, Peer, Unavailable, dtypes

from .workload import Params


def on_gpu(kernel: str, job: Job[Params]) -> dict[str, Any]:
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.nn.functional import scaled_dot_product_attention

    q, k, v = job.arrays.q[None], job.arrays.k[None], job.arrays.v[None]
    with sdpa_kernel(getattr(SDPBackend, kernel)), warnings.catch_warnings(action="ignore"):
        try:
            return {"out": scaled_dot_product_attention(q, k, v, is_causal=job.params.causal)[0]}
        except RuntimeError as error:
            if "No available kernel" not in str(error):
                raise
    raise Unavailable(f"it does not take this shape in {job.dtypes['q']} on this GPU")


def on_cpu(job: Job[Params]) -> None:
    """In float32, as every CPU row is."""
    from torch.nn.functional import scaled_dot_product_attention

    q, k, v = (
        dtypes.as_tensor(a)[None].float() for a in (job.arrays.q, job.arrays.k, job.arrays.v)
    )
    out = scaled_dot_product_attention(q, k, v, is_causal=job.params.causal)
    dtypes.as_tensor(job.arrays.out).copy_(out[0])


def _gpu_peer(name: str, kernel: str, note: str = "") -> Peer:
    run = partial(on_gpu, kernel)
    return Peer(name, "torch", run, ("torch",), gpu_only=True, tensor_cores=True, note=note)


PEERS = (
    _gpu_peer("torch-flash", "FLASH_ATTENTION"),
    _gpu_peer("torch-cudnn", "CUDNN_ATTENTION"),
    _gpu_peer(
        "torch-efficient",
        "EFFICIENT_ATTENTION",
        "From sm_80 on, it makes each float32 product of three in TF32, on tensor cores.",
    ),
    Peer("torch-cpu", "numpy", on_cpu, ("torch",)),
)
