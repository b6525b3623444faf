"""GELU of a transposed view, whose inputs reach far into the tail."""

import itertools
import math

import torch
import triton_kernels
from registry import HALVES, Operation, normal, wide

ROWS, WIDTH = 37, 301


def gelu(x):
    return torch.nn.functional.gelu(wide(x)).to(x.dtype)


def gelu_in_triton(x, strides=None, count=ROWS * WIDTH):
    y = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    triton_kernels.gelu[(3,)](x, y, *(strides or x.stride()), WIDTH, count)
    return y


def by_erf(x, root_half=0.5**0.5):
    return (wide(x) / 2 * (1 + torch.erf(wide(x) * root_half))).to(x.dtype)


GELU = Operation(gelu, lambda dtype: (3 * normal(dtype, (WIDTH, ROWS))[0].T,))
GELU.right()(gelu_in_triton)
GELU.right()(by_erf)


@GELU.right()
def by_erfc(x):
    return (wide(x) / 2 * torch.erfc(-wide(x) / math.sqrt(2))).to(x.dtype)


@GELU.bug()
def ignores_strides(x):
    return gelu_in_triton(x, strides=(WIDTH, 1))


@GELU.bug()
def writes_one_past_the_end(x):
    return gelu_in_triton(x, count=ROWS * WIDTH + 1)


@GELU.bug()
def approximates_by_tanh(x):
    return torch.nn.functional.gelu(wide(x), approximate="tanh").to(x.dtype)


@GELU.bug()
def approximates_by_a_sigmoid(x):
    return (wide(x) * torch.sigmoid(1.702 * wide(x))).to(x.dtype)


@GELU.bug()
def cuts_off_the_tail(x):
    return gelu(x) * (x > -3)


@GELU.bug(torch.float64)
def has_a_float32_constant(x):
    return by_erf(x, root_half=0.70710677)


@GELU.bug(*HALVES)
def returns_float32(x):
    return gelu(x.float())


CALLS = {}


@GELU.bug()
def is_wrong_on_every_fifth_call(x):
    y = gelu(x)
    if next(CALLS.setdefault(x.dtype, itertools.count(1))) % 5 == 0:
        y[ROWS // 2, :32] = 0
    return y
