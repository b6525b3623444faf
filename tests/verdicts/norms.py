"""RMS norm and softmax, over rows whose width is no power of two."""

import math

import torch
import triton_kernels
from registry import HALVES, WIDE, Operation, normal, wide

ROWS, WIDTH, TILE, EPSILON = 9, 1000, 64, 2.0**-20


def scaled(x, weights, mean_square, epsilon=EPSILON):
    return (wide(x) * torch.rsqrt(mean_square + epsilon) * wide(weights)).to(x.dtype)


def squares(x):
    return wide(x).square().sum(1, keepdim=True)


def rms_norm(x, weights):
    return scaled(x, weights, squares(x) / WIDTH)


def rms_norm_in_triton(x, weights, divisor=WIDTH, stored=WIDTH):
    y = torch.empty_like(x)
    triton_kernels.rms_norm[(ROWS,)](x, weights, y, WIDTH, divisor, stored)
    return y


RMS_NORM = Operation(rms_norm, lambda dtype: normal(dtype, (ROWS, WIDTH), (WIDTH,)))
RMS_NORM.right()(rms_norm_in_triton)


@RMS_NORM.right()
def rounds_before_the_weights(x, weights):
    return scaled(x, torch.ones_like(weights), squares(x) / WIDTH) * weights


@RMS_NORM.right()
def adds_tiles_in_order(x, weights):
    return scaled(x, weights, sum(map(squares, x.split(TILE, 1))) / WIDTH)


@RMS_NORM.bug()
def divides_by_the_padded_width(x, weights):
    return rms_norm_in_triton(x, weights, divisor=1024)


@RMS_NORM.bug()
def leaves_the_last_column_unwritten(x, weights):
    return rms_norm_in_triton(x, weights, stored=WIDTH - 1)


@RMS_NORM.bug()
def skips_the_partial_tile(x, weights):
    return scaled(x, weights, squares(x[:, : WIDTH // TILE * TILE]) / WIDTH)


@RMS_NORM.bug(*WIDE)
def divides_by_one_less(x, weights):
    return scaled(x, weights, squares(x) / (WIDTH - 1))


@RMS_NORM.bug()
def subtracts_the_mean(x, weights):
    return rms_norm(wide(x) - wide(x).mean(1, keepdim=True), weights).to(x.dtype)


@RMS_NORM.bug(*HALVES)
def sums_squares_in_the_half_type(x, weights):
    return scaled(x, weights, wide(sum(x.square().split(1, 1))) / WIDTH)


@RMS_NORM.bug(torch.float64)
def has_another_epsilon(x, weights):
    return scaled(x, weights, squares(x) / WIDTH, 1e-5)


@RMS_NORM.bug(torch.float64)
def computes_in_float32(x, weights):
    return rms_norm(x.float(), weights.float()).double()


@RMS_NORM.bug()
def uses_its_input_as_scratch(x, weights):
    y = rms_norm(x, weights)
    x.square_()
    return y


def softmax(x):
    return torch.softmax(wide(x), 1).to(x.dtype)


def softmax_in_triton(x, padding=-math.inf):
    y = torch.empty_like(x)
    triton_kernels.softmax[(ROWS,)](x, y, WIDTH, padding)
    return y


def online(x, rescales=True):
    top, total = wide(x[:, :1]), 0
    for tile in wide(x).split(TILE, 1):
        top, earlier = torch.maximum(top, tile.amax(1, keepdim=True)), top
        total = total * torch.exp(earlier - top) if rescales else total
        total = total + torch.exp(tile - top).sum(1, keepdim=True)
    return (torch.exp(wide(x) - top) / total).to(x.dtype)


SOFTMAX = Operation(softmax, lambda dtype: normal(dtype, (ROWS, WIDTH)))
SOFTMAX.right()(softmax_in_triton)
SOFTMAX.right()(online)


@SOFTMAX.right()
def by_powers_of_two(x, log2_e=1 / math.log(2)):  # noqa: B008
    powers = torch.exp2((wide(x) - x.amax(1, keepdim=True)) * log2_e)
    return (powers * powers.sum(1, keepdim=True).reciprocal()).to(x.dtype)


@SOFTMAX.right()
def by_its_logarithm(x):
    return torch.exp(wide(x) - torch.logsumexp(wide(x), 1, keepdim=True)).to(x.dtype)


@SOFTMAX.bug()
def pads_with_zeros(x):
    return softmax_in_triton(x, padding=0.0)


@SOFTMAX.bug()
def never_rescales_its_sum(x):
    return online(x, rescales=False)


@SOFTMAX.bug()
def forgets_the_change_of_base(x):
    return by_powers_of_two(x, log2_e=1)


@SOFTMAX.bug()
def drops_small_entries(x):
    y = softmax(x)
    return y * (y > y.amax(1, keepdim=True) / 100)


@SOFTMAX.bug()
def shares_the_first_rows_sum(x):
    powers = torch.exp(wide(x))
    return (powers / powers[0].sum()).to(x.dtype)


@SOFTMAX.bug(*WIDE)
def takes_powers_in_float16(x):
    powers = torch.exp((x - x.amax(1, keepdim=True)).half()).to(x.dtype)
    return powers / powers.sum(1, keepdim=True)


@SOFTMAX.bug()
def returns_zeros(x):
    return torch.zeros_like(x)
