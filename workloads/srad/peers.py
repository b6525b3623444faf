"""What a user would write instead: the same iteration in torch, eager or compiled."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from crosskernel.kit import Job, Peer

from .channels import names_of, shape_of
from .workload import Params, Region, region_of

_MOST_CAPTURED = 4096  # Iterations in a CUDA graph, which holds every launch in memory.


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


def _diffuse(j: Any, iterate: Callable[..., Any], params: Params, region: Region) -> Any:
    for _ in range(params.iterations):
        j = iterate(j, region.slices, params.time_step / 4)
    return j


@lru_cache(maxsize=1)
def _recorded(shape: tuple[int, ...], params: Params, device: Any) -> Callable[[Any], Any]:
    """The whole loop over the compiled iteration, as one CUDA graph.

    A graph replays fixed addresses, so each call copies its image in, and overwrites the result of
    the call before.
    """
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    iterate = torch.compile(_iterate, dynamic=False, fullgraph=True)
    region = region_of(params, *shape)
    if device.type != "cuda" or not 0 < params.iterations <= _MOST_CAPTURED:
        return lambda image: _diffuse(image, iterate, params, region)
    source, graph = torch.ones(shape, device=device), torch.cuda.CUDAGraph()
    _diffuse(source, iterate, params, region)  # Nothing may be compiled during a capture.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        result = _diffuse(source, iterate, params, region)

    def replay(image: Any) -> Any:
        source.copy_(image)
        graph.replay()
        return result

    return replay


def eager(job: Job[Params]) -> dict[str, Any]:
    images, region = vars(job.arrays), region_of(job.params, *shape_of(job))
    return {f"smooth_{n}": _diffuse(images[n], _iterate, job.params, region) for n in names_of(job)}


def compiled(job: Job[Params]) -> dict[str, Any]:
    arrays, (*others, last) = vars(job.arrays), names_of(job)
    diffuse = _recorded(tuple(shape_of(job)), job.params, arrays[last].device)
    for name in others:  # The next channel overwrites this one's result.
        arrays[f"smooth_{name}"].copy_(diffuse(arrays[name]))
    return {f"smooth_{last}": diffuse(arrays[last])}


PEERS = (
    Peer("torch", "torch", eager, ("torch",), note="Eager operators, with float32 statistics."),
    Peer(
        "torch-compile",
        "torch",
        compiled,
        ("torch",),
        gpu_only=True,
        note=f"A compiled iteration. A loop of up to {_MOST_CAPTURED:,} is one CUDA graph.",
    ),
)
