"""The small end of the network, which both Triton variants share."""

import triton
import triton.language as tl


@triton.jit
def output_layer(
    target,
    sums,
    deltas,
    w2,
    change2,
    last_output,
    rate,
    momentum,
    H: tl.constexpr,
    UNITS: tl.constexpr,
):
    # One program walks w2 twice: for the output, then to update it. Its entry 0 is the bias, whose
    # input is 1. deltas[j] is how far unit j's weights move per unit of input.
    total = 0.0
    for first in range(0, H + 1, UNITS):
        j = first + tl.arange(0, UNITS)
        z = tl.load(sums + j - 1, mask=(j > 0) & (j <= H), other=0.0)
        hidden = tl.where(j > 0, 1 / (1 + tl.exp(tl.minimum(-z, 80.0))), 1.0)
        total += tl.sum(hidden * tl.load(w2 + j, mask=j <= H, other=0.0))
    output = 1 / (1 + tl.exp(tl.minimum(-total, 80.0)))  # Much further, and exp overflows.
    delta = rate * (tl.load(target) - output) * output * (1 - output)
    tl.store(last_output, output)
    for first in range(0, H + 1, UNITS):
        j = first + tl.arange(0, UNITS)
        is_unit = (j > 0) & (j <= H)
        z = tl.load(sums + j - 1, mask=is_unit, other=0.0)
        hidden = tl.where(j > 0, 1 / (1 + tl.exp(tl.minimum(-z, 80.0))), 1.0)
        weight = tl.load(w2 + j, mask=j <= H, other=0.0)
        change = delta * hidden + momentum * tl.load(change2 + j, mask=j <= H, other=0.0)
        tl.debug_barrier()  # Several warps may hold an entry: all read it before one writes it.
        tl.store(change2 + j, change, mask=j <= H)
        tl.store(w2 + j, weight + change, mask=j <= H)
        tl.store(deltas + j - 1, delta * weight * hidden * (1 - hidden), mask=is_unit)
        tl.store(sums + j - 1, 0.0, mask=is_unit)
