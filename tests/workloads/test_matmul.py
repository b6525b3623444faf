"""The matrix product: every implementation on awkward shapes, in every type."""

import itertools

import numpy as np
import pytest
from support import (
    assert_right,
    definition_of,
    implementations,
    needs_gpu,
    on_every_implementation,
)

from crosskernel.model.catalogue import find_workload

MATMUL = find_workload("matmul")
BY_NAME = {one.name: one for one in implementations("matmul")}
everywhere = on_every_implementation("matmul")


def assert_multiplies(compute, program, shape, dtype="float32", **options):
    params, rng = MATMUL.params_type(), np.random.default_rng(0)
    problem = definition_of(MATMUL).normal(params, rng, *shape, dtype)
    assert_right(MATMUL, problem, compute(MATMUL, program, problem, **options))


@everywhere
def test_awkward_shapes(compute, implementation):
    for shape in [(1, 1, 1), (1, 35, 33), (35, 1, 2), (33, 34, 1)]:
        assert_multiplies(compute, implementation, shape)


@everywhere
def test_bfloat16(compute, implementation):
    assert_multiplies(compute, implementation, (9, 40, 35), "bfloat16")


@pytest.mark.parametrize(
    "name", ["triton_tuned", "openmp_tuned", "openmp_reordered", "numpy_tuned"]
)
def test_shapes_that_are_cut_into_parts(compute, name):
    """Several tiles each way, with and without padding; a long row; and a long sum."""
    for shape in [(520, 264, 72), (261, 515, 67), (3, 2_100, 40), (3, 5, 2_501)]:
        assert_multiplies(compute, BY_NAME[name], shape, "float16")
    assert_multiplies(compute, BY_NAME[name], (131, 301, 600))


@pytest.mark.parametrize("peer", MATMUL.peers(), ids=lambda peer: peer.name)
def test_peers(compute, peer):
    for shape, dtype in itertools.product([(16, 24, 8), (5, 67, 131)], MATMUL.dtypes):
        assert_multiplies(compute, peer, shape, dtype)


@needs_gpu
@pytest.mark.parametrize(
    "name", [name for name in BY_NAME if name.startswith(("triton", "taichi"))]
)
def test_shapes_that_fill_a_gpu(compute, name):
    assert_multiplies(compute, BY_NAME[name], (2_309, 2_312, 203), "float16")
    assert_multiplies(compute, BY_NAME[name], (7, 1_031, 9_001))
