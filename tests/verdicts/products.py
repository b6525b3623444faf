"""A matrix product and causal attention, in shapes that no tile divides."""

import math

import torch
import triton_kernels
from registry import HALVES, WIDE, Operation, as_tf32, normal, wide

M, N, K, TILE = 67, 45, 520, 64
HEADS, LENGTH, DEPTH = 2, 100, 48


def matmul(a, b):
    return (wide(a) @ wide(b)).to(a.dtype)


def partial_products(a, b, tile=TILE):
    return [x @ y for x, y in zip(wide(a).split(tile, 1), wide(b).split(tile), strict=True)]


def matmul_in_triton(a, b, precision="ieee"):
    c = torch.empty((M, N), dtype=a.dtype, device=a.device)
    triton_kernels.matmul[(2,)](a, b, c, M, N, K, precision)
    return c


MATMUL = Operation(matmul, lambda dtype: normal(dtype, (M, K), (K, N)))
MATMUL.right((*HALVES, torch.float32))(matmul_in_triton)


@MATMUL.right()
def merges_in_another_order_each_call(a, b):
    parts = partial_products(a, b)
    return sum(parts[i] for i in torch.randperm(len(parts))).to(a.dtype)


@MATMUL.right()
def adds_one_term_at_a_time(a, b):
    return sum(partial_products(a, b, 1)).to(a.dtype)


@MATMUL.right((torch.float32,))
def by_three_tf32_products(a, b):
    a_high, b_high = as_tf32(a), as_tf32(b)
    return as_tf32(a - a_high) @ b_high + a_high @ as_tf32(b - b_high) + a_high @ b_high


@MATMUL.bug(torch.float32)
def multiplies_in_tf32(a, b):
    """Triton's default. Its interpreter does not round, so there the inputs are rounded for it."""
    return matmul_in_triton(*((a, b) if a.is_cuda else map(as_tf32, (a, b))), precision="tf32")


@MATMUL.bug(torch.float16, torch.float32)
def multiplies_in_bfloat16(a, b):
    return (a.bfloat16().float() @ b.bfloat16().float()).to(a.dtype)


@MATMUL.bug(torch.float64)
def accumulates_in_float32(a, b):
    return sum(part.float() for part in partial_products(a, b)).double()


@MATMUL.bug(*HALVES)
def accumulates_in_the_half_type(a, b):
    return sum(part.to(a.dtype) for part in partial_products(a, b, 1))


@MATMUL.bug()
def skips_the_last_term(a, b):
    return matmul(a[:, :-1], b[:-1])


@MATMUL.bug()
def loses_an_update_in_a_race(a, b):
    parts = partial_products(a, b)
    parts[3][40, :8] = 0
    return sum(parts).to(a.dtype)


@MATMUL.bug()
def never_zeroes_its_sums(a, b):
    return torch.empty((M, N), dtype=a.dtype, device=a.device).add_(matmul(a, b))


ANSWERS = {}


@MATMUL.bug()
def keeps_its_first_answer(a, b):
    return ANSWERS.setdefault((a.shape, a.dtype), matmul(a, b)).clone()


def scores_of(q, k, depth=DEPTH, ahead=0):
    places = torch.arange(LENGTH, device=q.device)
    hidden = places > places[:, None] + ahead
    return (wide(q) @ wide(k).mT / math.sqrt(depth)).masked_fill(hidden, -math.inf)


def weighted(scores, v):
    return (torch.softmax(scores, -1) @ wide(v)).to(v.dtype)


def attention(q, k, v):
    return weighted(scores_of(q, k), v)


def flash(q, k, v, rescales=True, keys=LENGTH):
    """An online softmax, whose weights are rounded to the arrays' type for the second product."""
    scores, sums, total = scores_of(q, k)[..., :keys], 0, 0
    top = scores[..., :1]
    for tile, values in zip(scores.split(32, -1), v[:, :keys].split(32, 1), strict=True):
        top, earlier = torch.maximum(top, tile.amax(-1, keepdim=True)), top
        powers, shrink = torch.exp(tile - top), torch.exp(earlier - top)
        total = total * shrink + powers.sum(-1, keepdim=True)
        sums = sums * (shrink if rescales else 1) + wide(powers.to(v.dtype)) @ wide(values)
    return (sums / total).to(v.dtype)


ATTENTION = Operation(attention, lambda dtype: normal(dtype, *[(HEADS, LENGTH, DEPTH)] * 3))
ATTENTION.right()(flash)


@ATTENTION.right()
def by_the_library(q, k, v):
    attend = torch.nn.functional.scaled_dot_product_attention
    return attend(q[None], k[None], v[None], is_causal=True)[0]


@ATTENTION.right()
def scales_and_rounds_the_queries_first(q, k, v):
    return weighted(scores_of(q / math.sqrt(DEPTH), k, depth=1), v)


@ATTENTION.right()
def stores_its_scores_in_the_arrays_type(q, k, v):
    return matmul(torch.softmax(wide(scores_of(q, k).to(q.dtype)), -1).to(q.dtype), v)


@ATTENTION.bug()
def sees_one_key_ahead(q, k, v):
    return weighted(scores_of(q, k, ahead=1), v)


@ATTENTION.bug()
def scales_by_the_padded_depth(q, k, v):
    return weighted(scores_of(q, k, depth=64), v)


@ATTENTION.bug()
def never_rescales_its_values(q, k, v):
    return flash(q, k, v, rescales=False)


@ATTENTION.bug()
def skips_the_partial_block_of_keys(q, k, v):
    return flash(q, k, v, keys=LENGTH // 32 * 32)


@ATTENTION.bug()
def reads_the_first_heads_keys(q, k, v):
    return attention(q, k[:1].expand_as(k), v)


@ATTENTION.bug(torch.float16, *WIDE)
def masks_with_too_small_a_number(q, k, v):
    return weighted(scores_of(q, k).clamp(min=-10), v)


@ATTENTION.bug(torch.float32)
def scores_in_tf32(q, k, v):
    return attention(as_tf32(q), as_tf32(k), v)
