"""The suite's Triton kernels. Their constants plant the bugs that Triton's users write most."""

import triton
import triton.language as tl


@triton.jit
def widened(x):
    return x if x.dtype == tl.float64 else x.to(tl.float32)


@triton.jit
def rms_norm(x, weights, y, WIDTH: tl.constexpr, DIVISOR: tl.constexpr, STORED: tl.constexpr):
    column = tl.arange(0, 1024)
    at = tl.program_id(0) * WIDTH + column
    row = widened(tl.load(x + at, mask=column < WIDTH, other=0.0))
    weight = widened(tl.load(weights + column, mask=column < WIDTH, other=0.0))
    # Its epsilon is a power of two, since Triton would round any other literal to float32.
    size = tl.sqrt(tl.sum(row * row) / DIVISOR + 2.0**-20)
    tl.store(y + at, row / size * weight, mask=column < STORED)


@triton.jit
def softmax(x, y, WIDTH: tl.constexpr, PADDING: tl.constexpr):
    column = tl.arange(0, 1024)
    at = tl.program_id(0) * WIDTH + column
    row = widened(tl.load(x + at, mask=column < WIDTH, other=PADDING))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), mask=column < WIDTH)


@triton.jit
def gelu(x, y, row_stride, column_stride, WIDTH: tl.constexpr, count):
    at = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    source = at // WIDTH * row_stride + at % WIDTH * column_stride
    value = widened(tl.load(x + source, mask=at < count, other=0.0))
    root_two = tl.sqrt(tl.full((4096,), 2.0, value.dtype))
    tl.store(y + at, value * (1 + tl.erf(value / root_two)) / 2, mask=at < count)


@triton.jit
def matmul(a, b, c, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, PRECISION: tl.constexpr):
    row, column = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for first in range(0, K, 32):
        k = first + tl.arange(0, 32)
        left = tl.load(a + row * K + k[None, :], mask=(row < M) & (k[None, :] < K), other=0.0)
        inside = (k[:, None] < K) & (column < N)
        right = tl.load(b + k[:, None] * N + column, mask=inside, other=0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION)
    tl.store(c + row * N + column, total, mask=(row < M) & (column < N))
