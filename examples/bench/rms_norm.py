"""An autotuned RMS norm in bfloat16, in Triton, CUDA and Taichi, against torch.

python rms_norm.py                       # on a GPU
TRITON_INTERPRET=1 python rms_norm.py    # without one: Triton is checked, and CUDA left out
"""

from functools import cache
from pathlib import Path

import taichi as ti
import torch
import triton
import triton.language as tl

import crosskernel

EPSILON = 1e-6
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CUDA_SOURCE = Path(__file__).with_suffix(".cu").read_text()


def rms_torch(x, weight):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPSILON) * weight).to(x.dtype)


# A program owns a row, which it reads once and keeps in registers.
@triton.autotune([triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["width"])
@triton.jit
def normalise_row(x, weight, y, width, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places, inside = tl.program_id(0) * width + columns, columns < width
    row = tl.load(x + places, mask=inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / width + epsilon)
    gains = tl.load(weight + columns, mask=inside).to(tl.float32)
    tl.store(y + places, row * scale * gains, mask=inside)


def rms_triton(x, weight):
    y, (rows, width) = torch.empty_like(x), x.shape
    normalise_row[(rows,)](x, weight, y, width, EPSILON, BLOCK=triton.next_power_of_2(width))
    return y


@cache
def cuda_kernel():
    import cupy

    return cupy.RawKernel(CUDA_SOURCE, "normalise_row")


def rms_cuda(x, weight):
    import cupy

    y, (rows, width) = cupy.empty(x.shape, x.dtype), x.shape
    cuda_kernel()((rows,), (256,), (x, weight, y, cupy.int32(width), cupy.float32(EPSILON)))
    return y


# Taichi has no bfloat16, so it gets the bits as int16: the high half of a float32.
Bits = ti.types.ndarray(ti.i16)
LANES = 32  # Threads that share a row's sum, so that a warp reads neighbours.


@ti.func
def widen(bits):
    return ti.bit_cast(ti.cast(bits, ti.i32) << 16, ti.f32)


@ti.func
def narrow(value):
    bits = ti.bit_cast(value, ti.i32)
    return ti.cast((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, ti.i16)  # To the nearest even.


@ti.kernel
def normalise_rows(x: Bits, weight: Bits, y: Bits, squares: ti.types.ndarray(ti.f32)):
    for row in squares:
        squares[row] = 0.0
    for row, lane in ti.ndrange(x.shape[0], LANES):
        share = 0.0
        for step in range((x.shape[1] - lane + LANES - 1) // LANES):
            share += widen(x[row, step * LANES + lane]) ** 2
        squares[row] += share
    for row, column in x:
        scale = ti.rsqrt(squares[row] / x.shape[1] + EPSILON)
        y[row, column] = narrow(widen(x[row, column]) * scale * widen(weight[column]))


def rms_taichi(x, weight):
    y = ti.ndarray(ti.i16, x.shape)
    normalise_rows(x, weight, y, ti.ndarray(ti.f32, x.shape[:1]))
    return y


def inputs(rows, width):
    x, weight = torch.randn(rows, width), torch.randn(width)
    return x.to(DEVICE, torch.bfloat16), weight.to(DEVICE, torch.bfloat16)


result = crosskernel.bench(
    {
        "triton": rms_triton,
        "cuda": crosskernel.on("cupy", rms_cuda),
        "taichi": crosskernel.on("taichi", rms_taichi),
    },
    reference=rms_torch,
    inputs=inputs,
    over={"rows": [4096 if DEVICE == "cuda" else 16], "width": [1000, 4096]},
)
