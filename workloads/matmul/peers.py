"""What a user would call instead: cuBLAS on a GPU, and MKL or OpenBLAS on a CPU."""

from typing import Any

from crosskernel.kit import Job, Peer, blocks

from .workload import Params


def _in_halves(job: Job[Params]) -> bool:
    return job.dtypes["c"] != "float32"


def _multiply(a: Any, b: Any, c: Any) -> None:
    import torch

    # Sums are in true float32, as the workload asks: no TF32, and no partial sums in a half type.
    torch.set_float32_matmul_precision("highest")
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    torch.mm(a, b, out=c)


def with_torch(job: Job[Params]) -> None:
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    if c.is_cuda or not _in_halves(job):
        _multiply(a, b, c)
    else:  # Most CPUs have no arithmetic in the half types, and torch's stand-in is far slower.
        c.copy_(a.float() @ b.float())


def _padded(matrix: Any, rows: int, columns: int) -> Any:
    """Only the margins are zeroed, so each element is written once."""
    height, width = matrix.shape
    padded = matrix.new_empty(rows, columns)
    padded[:height, :width] = matrix
    padded[:height, width:] = 0
    padded[height:] = 0
    return padded


def with_padding(job: Job[Params]) -> None:
    """cuBLAS's fastest kernels need every row to start at a multiple of 16 bytes."""
    a, b, c = job.arrays.a, job.arrays.b, job.arrays.c
    m, (k, n) = len(a), b.shape
    if (k | n) * c.itemsize % 16 == 0:
        _multiply(a, b, c)
        return
    depth, width = blocks(k, 64) * 64, blocks(n, 64) * 64
    wide = c.new_empty(m, width)
    _multiply(_padded(a, m, depth), _padded(b, depth, width), wide)
    c.copy_(wide[:, :n])


PEERS = (
    Peer("torch", "torch", with_torch, ("torch",), tensor_cores=_in_halves),
    Peer(
        "torch-padded",
        "torch",
        with_padding,
        ("torch",),
        gpu_only=True,
        tensor_cores=_in_halves,
        note="It pads only where rows are not multiples of 16 bytes, and is otherwise torch.",
    ),
)
