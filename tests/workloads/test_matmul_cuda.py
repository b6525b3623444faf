"""The matrix product in CUDA: each of the tuned kernels, and the rungs, at the edges of tiles."""

import numpy as np
import pytest
from support import definition_of, implementations, module_of, needs_gpu

from crosskernel.devices.gpu import CARDS
from crosskernel.devices.host import InPlace
from crosskernel.harness.workers.messages import Target
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.system.errors import Unavailable

MATMUL = find_workload("matmul")
RUNGS = {one.variant: one for one in implementations("matmul") if one.backend == "cuda"}
TUNED = RUNGS["tuned"]


def whole_numbers(m, n, k, dtype):
    """float32 holds every partial sum of these, so any order of adding gives the same bits."""
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape, np.int8).astype(dtype) for shape in [(m, k), (k, n)])
    return definition_of(MATMUL).product(a, b, MATMUL.params_type())


def assert_exact(compute, implementation, shape, dtype, **tuning):
    problem = whole_numbers(*shape, dtype)
    a, b = (problem.inputs[name].astype(np.float32) for name in "ab")
    c = compute(MATMUL, implementation, problem, tuning=tuning)["c"]
    expected = (a @ b).astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(c.astype(np.float32), expected, err_msg=f"{shape} {tuning}")


def job_for(card, dtype, m, n, k):
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n)}
    tuning = {key: values[0] for key, values in TUNED.tunable.items()}
    return Job(None, shapes, tuning, CARDS[card], InPlace(), dtypes=dict.fromkeys(shapes, dtype))


def test_the_ladder_has_every_variant():
    assert sorted(MATMUL.ladders["cuda"]) == sorted(RUNGS)


@pytest.mark.parametrize(
    ("card", "dtype", "rows", "header"),
    [
        ("H100", "float32", 64, "thread_tiles.cuh"),
        ("H100", "bfloat16", 33, "wgmma.cuh"),
        ("H100", "float16", 32, "skinny.cuh"),
        ("RTX 4060", "bfloat16", 64, "warp_tiles.cuh"),
        ("T4", "float16", 64, "warp_tiles.cuh"),
        ("T4", "bfloat16", 16, "thread_tiles.cuh"),
    ],
)
def test_each_card_gets_a_kernel_that_it_can_run(card, dtype, rows, header):
    tuned, job = module_of(TUNED), job_for(card, dtype, rows, 64, 64)
    kernels = {"thread_tiles.cuh", "warp_tiles.cuh", "wgmma.cuh", "skinny.cuh"}
    assert kernels - {name.removeprefix("parts/") for name in tuned.unused_files(job)} == {header}
    assert tuned.uses_tensor_cores(job) == (header != "thread_tiles.cuh")


@pytest.mark.parametrize(
    ("dtype", "n", "k", "copies"),
    [
        ("float16", 4_101, 3, {"padded_a": (40, 8), "padded_b": (3, 4_160)}),
        ("float16", 72, 9, {"padded_a": (40, 16)}),
        ("float16", 72, 8, {}),
        ("float32", 3, 5, {}),
    ],
)
def test_only_rows_that_tensor_cores_cannot_load_are_padded(dtype, n, k, copies):
    scratch = module_of(TUNED).scratch(job_for("H100", dtype, 40, n, k))
    assert {name: buffer.shape for name, buffer in scratch.items()} == copies


def test_what_the_small_cases_do_not_reach_compiles(pool):
    try:
        pool.worker(Target("cuda", compile_for=CARDS["H100"])).opened()
    except Unavailable as missing:
        pytest.skip(str(missing))
    for card, shape, dtype in [
        ("H100", (2_048, 2_048, 4), "float32"),
        ("H100", (40, 8, 8), "bfloat16"),
        ("T4", (1_024, 1_024, 4), "bfloat16"),
    ]:
        pool.compile(MATMUL, TUNED, whole_numbers(*shape, dtype), CARDS[card])


@needs_gpu
@pytest.mark.parametrize("dtype", MATMUL.dtypes)
@pytest.mark.parametrize("variant", RUNGS)
def test_partial_tiles_and_every_alignment(compute, variant, dtype):
    for shape in [(257, 520, 328), (300, 258, 70), (129, 263, 519), (33, 1, 1), (19, 77, 1_031)]:
        assert_exact(compute, RUNGS[variant], shape, dtype)


@needs_gpu
@pytest.mark.parametrize("dtype", MATMUL.dtypes)
def test_more_tiles_than_multiprocessors(compute, dtype):
    """A block's ring of stages then carries on from one tile to the next, at every offset."""
    for shape in [(4_200, 4_360, 8), (4_099, 3_077, 131), (2_500, 6_152, 320), (32, 20_000, 72)]:
        assert_exact(compute, TUNED, shape, dtype)


@needs_gpu
@pytest.mark.parametrize("variant", RUNGS)
def test_more_tiles_in_a_line_than_a_grid_has_rows(compute, variant):
    for shape in [(2_100_001, 1, 2), (1, 2_100_001, 2)]:
        assert_exact(compute, RUNGS[variant], shape, "float16")


@needs_gpu
@pytest.mark.parametrize("variant", [name for name, one in RUNGS.items() if one.tunable])
def test_tunings(compute, variant):
    for key, (_, *others) in RUNGS[variant].tunable.items():
        for value in others:
            for shape in [(2_309, 2_312, 203), (16, 200, 2_056)]:
                assert_exact(compute, RUNGS[variant], shape, "float16", **{key: value})
