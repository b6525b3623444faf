"""What a user would write instead: the same iteration in torch, eager or compiled."""

from collections.abc import Callable
from functools import cache
from typing import Any

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job

from .workload import Params, region_of


def _iterate(j: Any, region: tuple[slice, slice], rate: float) -> Any:
    import torch
    from torch.nn.functional import pad

    variance, mean = torch.var_mean(j[region], correction=0)
    speckle = (variance / mean**2).clamp(min=1e-36)  # Leaves c finite where q0² is 0.
    padded = pad(j[None], (1, 1, 1, 1), "replicate")[0]
    north, south = padded[:-2, 1:-1], padded[2:, 1:-1]
    west, east = padded[1:-1, :-2], padded[1:-1, 2:]
    dn, ds, dw, de = north - j, south - j, west - j, east - j
    variation = 8 * (dn**2 + ds**2 + dw**2 + de**2) - (dn + ds + dw + de) ** 2
    local = variation / (north + south + west + east) ** 2
    c = (speckle * (1 + speckle) / (speckle**2 + local)).clamp(max=1)
    beyond = pad(c[None], (0, 1, 0, 1), "replicate")[0]
    return j + rate * (c * (dn + dw) + beyond[1:, :-1] * ds + beyond[:-1, 1:] * de)


@cache
def _compiled() -> Callable[..., Any]:
    import torch

    compiled: Callable[..., Any] = torch.compile(_iterate, dynamic=False, fullgraph=True)
    return compiled


def _run(job: Job[Params], iterate: Callable[..., Any]) -> dict[str, Any]:
    results = {}
    for name in job.shapes:
        if not name.startswith("smooth_"):
            j = getattr(job.arrays, name)
            region = region_of(job.params, *j.shape).slices
            for _ in range(job.params.iterations):
                j = iterate(j, region, job.params.time_step / 4)
            results[f"smooth_{name}"] = j
    return results


PEERS = (
    Peer("torch", "torch", lambda job: _run(job, _iterate), ("torch",)),
    Peer("torch-compile", "torch", lambda job: _run(job, _compiled()), ("torch",), gpu_only=True),
)
