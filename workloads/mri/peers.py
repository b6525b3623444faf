"""What a user would call instead: the sums in torch, or a non-uniform FFT."""

from typing import Any

import numpy as np

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .sums import sum_and_solve
from .workload import Params, dimensions_of

# Pairs held at once: 256 MiB an array, which fits a small card, or about a CPU's last-level cache.
_GPU_PAIRS, _CPU_PAIRS = 1 << 26, 1 << 20
_PRECISION = 1e-5  # About what the direct sums reach.


def _torch(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
    import torch

    weights = torch.view_as_complex(phi).conj() * torch.view_as_complex(values)
    plain, turned = torch.view_as_real(weights), torch.view_as_real(1j * weights)
    block = max(1, (_GPU_PAIRS if k.is_cuda else _CPU_PAIRS) // len(k))
    radians = 2 * torch.pi * k.T
    for points, totals in zip(*(a[first:stop].split(block) for a in (voxels, sums)), strict=True):
        phases = points @ radians
        totals.addmm_(phases.cos(), plain).addmm_(phases.sin_(), turned)


def _finufft(job: Job[Params]) -> dict[str, Any]:
    import finufft

    grid, dimensions = job.params.grid, dimensions_of(job)
    threads = job.hardware.processors
    transform = finufft.nufft2d1 if dimensions == 2 else finufft.nufft3d1

    def add(k: Any, phi: Any, values: Any, voxels: Any, sums: Any, first: int, stop: int) -> None:
        side = grid if len(voxels) == grid**dimensions else 2 * grid
        shape = (*[side] * (dimensions - 1), grid)
        # Its modes are whole numbers about the middle voxel.
        middle = voxels.reshape(*shape, 3)[tuple(extent // 2 for extent in shape)]
        weights = (phi.view(np.complex64).conj() * values.view(np.complex64))[:, 0]
        if middle.any():
            weights *= np.exp(2j * np.pi * (k @ middle))
        radians = [2 * np.pi / grid * k[:, axis] for axis in reversed(range(dimensions))]
        eps = max(_PRECISION, side * 2.0**-23)  # It refuses less than float32 can give.
        result = transform(*radians, weights, shape, eps=eps, isign=1, nthreads=threads)
        sums[first:stop] += result.view(np.float32).reshape(-1, 2)[first:stop]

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
        "finufft",
        "numpy",
        _finufft,
        ("finufft",),
        other_algorithm="a non-uniform FFT",
        note=(
            "Another algorithm, on the CPU: a non-uniform FFT in float32, asked for about 1e-5. "
            "Its work grows as samples plus voxels, not their product, so it has no rates."
        ),
    ),
)
