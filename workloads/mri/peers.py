"""What a user would call instead: the sums in torch, or a non-uniform FFT."""

from functools import cache
from typing import Any

import numpy as np

from crosskernel.kit import Job, Peer

from .grids import as_complex
from .sums import sum_and_solve
from .workload import Params, dimensions_of

# Pairs held at once: 256 MiB an array, which fits a small card, or about a CPU's last-level cache.
_GPU_PAIRS, _CPU_PAIRS = 1 << 26, 1 << 20
_FUSED_PAIRS = 1 << 30  # In one compiled call, which stores none of them. Indices fit 32 bits.
_PRECISION = 1e-6  # finufft's errors at a grid's corners are a few times this.


def _torch(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
    import torch

    weights = torch.view_as_complex(phi).conj() * torch.view_as_complex(values)
    plain, turned = torch.view_as_real(weights), torch.view_as_real(1j * weights)
    block = max(1, (_GPU_PAIRS if k.is_cuda else _CPU_PAIRS) // len(k))
    radians = 2 * torch.pi * k.T
    for points, totals in zip(*(a[first:stop].split(block) for a in (voxels, sums)), strict=True):
        phases = points @ radians
        totals.addmm_(phases.cos(), plain).addmm_(phases.sin_(), turned)


def _terms(radians: Any, real: Any, imag: Any, points: Any) -> Any:
    """Broadcasting, not matrix products, so that the compiler can fuse it into one reduction."""
    import torch

    x, y, z = points[:, 0:1], points[:, 1:2], points[:, 2:3]
    phases = x * radians[0] + y * radians[1] + z * radians[2]
    cosine, sine = phases.cos(), phases.sin()
    parts = (real * cosine - imag * sine).sum(1), (real * sine + imag * cosine).sum(1)
    return torch.stack(parts, 1)


@cache
def _compiled_terms() -> Any:
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    return torch.compile(_terms, dynamic=False, fullgraph=True)


def _fused(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
    import torch

    weights = torch.view_as_complex(phi).conj() * torch.view_as_complex(values)
    real, imag = torch.view_as_real(weights).T.contiguous()
    radians, block = (2 * torch.pi * k.T).contiguous(), max(1, _FUSED_PAIRS // len(k))
    for points, totals in zip(*(a[first:stop].split(block) for a in (voxels, sums)), strict=True):
        totals.add_(_compiled_terms()(radians, real, imag, points))


def _finufft(job: Job[Params]) -> dict[str, Any]:
    """In float64. In float32 it misses the accuracy asked for at the corners of a large volume,
    unless it oversamples twofold, which is slower still."""
    import finufft

    grid, dimensions = job.params.grid, dimensions_of(job)
    threads = job.hardware.processors
    transform = finufft.nufft2d1 if dimensions == 2 else finufft.nufft3d1

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        side = grid if len(voxels) == grid**dimensions else 2 * grid
        shape = (*[side] * (dimensions - 1), grid)
        # Its modes are whole numbers about the middle voxel.
        middle = voxels.reshape(*shape, 3)[tuple(extent // 2 for extent in shape)]
        weights = as_complex(phi).conj() * as_complex(values)
        k = k.astype(np.float64)
        if middle.any():
            weights *= np.exp(2j * np.pi * (k @ middle))
        radians = [2 * np.pi / grid * k[:, axis] for axis in reversed(range(dimensions))]
        result = transform(*radians, weights, shape, eps=_PRECISION, isign=1, nthreads=threads)
        sums[first:stop] += result.view(np.float64).reshape(-1, 2)[first:stop]

    return sum_and_solve(job, add)


PEERS = (
    Peer(
        "torch",
        "torch",
        lambda job: sum_and_solve(job, _torch),
        ("torch",),
        note="The direct sums as matrix products, cos and sin in float32, in blocks of voxels.",
    ),
    Peer(
        "torch-compile",
        "torch",
        lambda job: sum_and_solve(job, _fused),
        ("torch",),
        gpu_only=True,
        note="The direct sums in float32, written by broadcasting for torch.compile to fuse.",
    ),
    Peer(
        "finufft",
        "numpy",
        _finufft,
        ("finufft",),
        other_algorithm="a non-uniform FFT",
        note=(
            "Another algorithm, on the CPU: a non-uniform FFT in float64, asked for 1e-6. "
            "Its work grows as samples plus voxels, not their product, so it has no rates."
        ),
    ),
)
