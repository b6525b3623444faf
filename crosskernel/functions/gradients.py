"""`backward=True`: a torch function's call goes on to the gradients of its arguments."""

from collections.abc import Callable
from typing import Any

from .arguments import Bound, results_of


def with_gradients(function: Callable[..., Any], bound: Bound) -> tuple[Any, ...]:
    """The function's results, and then a gradient for each of `bound.differentiated`."""
    import torch
    from torch.autograd.graph import get_gradient_edge

    leaves = [bound.arrays[name].requires_grad_() for name in bound.differentiated]
    with torch.enable_grad():
        results = [array for _, array in results_of(bound.call(function))]
    pairs = [(results[at], seed) for at, seed in bound.upstream.items() if at < len(results)]
    if not (pairs := [(y, seed) for y, seed in pairs if getattr(y, "requires_grad", False)]):
        raise TypeError("its result has no gradient; wrap it in a torch.autograd.Function")
    # Given edges and not tensors, torch keeps `Allocations` watching through the backward pass.
    gradients = torch.autograd.grad(
        [get_gradient_edge(result) for result, _ in pairs],
        [get_gradient_edge(leaf) for leaf in leaves],
        [seed for _, seed in pairs],
        allow_unused=True,
    )
    pairs = list(zip(gradients, leaves, strict=True))
    return *results, *(torch.zeros_like(leaf) if g is None else g for g, leaf in pairs)
