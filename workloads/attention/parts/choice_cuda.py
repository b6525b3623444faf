"""Which of CUDA's fused kernels a card and a problem allow."""

from crosskernel.kit import Job, Unavailable

from ..workload import Params

PTX_TYPES = {"float16": "f16", "bfloat16": "bf16"}
_FIRST_CAPABILITY = {"float16": 75, "bfloat16": 80}  # Tensor cores would round float32.


def best_kernel(job: Job[Params]) -> str:
    dtype, capability = job.dtypes["q"], job.hardware.capability
    if dtype not in PTX_TYPES or capability < _FIRST_CAPABILITY[dtype]:
        return "fused"
    # Bulk copies need rows that are multiples of 16 bytes.
    return "wgmma" if capability == 90 and job.shapes["q"][2] % 8 == 0 else "mma"


def require_rung(job: Job[Params], kernel: str) -> None:
    """A kernel is a rung only below the best, which is the tuned variant."""
    if (best := best_kernel(job)) == kernel:
        raise Unavailable("here its kernel is the tuned variant's", "use --variant=tuned")
    if best == "fused":
        raise Unavailable(f"this card's tensor cores do not take {job.dtypes['q']}")
