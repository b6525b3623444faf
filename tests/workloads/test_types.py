"""vecadd and transpose in every type, on every backend and transfer path."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import implementations, needs_gpu

from crosskernel.devices.gpu import CARDS, find_gpu
from crosskernel.harness.workers.fitting import MemoryLimit
from crosskernel.harness.workers.pool import target_of
from crosskernel.harness.workers.runner import Runner
from crosskernel.model import dtypes
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import Unavailable

VECADD, TRANSPOSE = find_workload("vecadd"), find_workload("transpose")
# Transpose only moves bits, so these stand for all: each size, and the types that need a header.
EACH_KIND = ("float16", "bfloat16", "float64", "int8")


def every(workload, keep=lambda one: True):
    found = filter(keep, implementations(workload.name))
    return pytest.mark.parametrize("implementation", list(found), ids=lambda one: one.name)


def simple_on(*backends):
    return every(VECADD, lambda one: one.backend in backends and one.variant == "simple")


def addition(dtype, count=5_003):
    return VECADD.make(VECADD.cases["odd"], "tiny", {"count": count}, dtype=dtype)


def transposition(dtype, height, width):
    extents = {"height": height, "width": width}
    return TRANSPOSE.make(TRANSPOSE.cases["square"], "tiny", extents, dtype=dtype)


def taken_by(implementation, names):
    return [name for name in names if (implementation.backend, name) != ("taichi", "bfloat16")]


def mode_of(pool, program):
    try:
        mode = pool.worker(target_of(program)).opened().mode
    except Unavailable as missing:
        pytest.skip(str(missing))
    if mode == "cpu" and program.gpu_only:
        pytest.skip("needs an NVIDIA GPU")
    return mode


def assert_same_bits(got, expected):
    assert got.dtype == expected.dtype
    bits = f"u{got.itemsize}"
    assert_array_equal(got.view(bits), expected.view(bits), err_msg=got.dtype.name, strict=True)


def assert_adds(pool, program, problem, **options):
    c = pool.compute(VECADD, program, problem, **options)["c"]
    assert_same_bits(c, problem.inputs["a"] + problem.inputs["b"])
    assert VECADD.check(problem, {"c": c}, VECADD.oracle(problem)).passed


@every(VECADD)
def test_vecadd(pool, implementation):
    only_compiles = mode_of(pool, implementation) == "compiler"
    for dtype in taken_by(implementation, dtypes.ALL):
        if only_compiles:
            pool.compile(VECADD, implementation, addition(dtype), CARDS["H100"])
        else:
            assert_adds(pool, implementation, addition(dtype))


@every(TRANSPOSE)
def test_transpose(pool, implementation):
    only_compiles = mode_of(pool, implementation) == "compiler"
    on_cpu = implementation.backend in ("numpy", "openmp")
    names = dtypes.ALL if on_cpu else EACH_KIND[2:] if implementation.level == "rung" else EACH_KIND
    # Both sides of the first are multiples of 16, so the widest accesses are used.
    shapes = [(144, 80), (75, 131), (3, 200)] if on_cpu else [(144, 80)]
    for problem in (transposition(t, *s) for t in taken_by(implementation, names) for s in shapes):
        if only_compiles:
            pool.compile(TRANSPOSE, implementation, problem, CARDS["H100"])
        else:
            target = pool.compute(TRANSPOSE, implementation, problem)["target"]
            assert_same_bits(target, problem.inputs["source"].T)


@simple_on("taichi")
def test_taichi_names_the_type_that_it_lacks(pool, implementation):
    mode_of(pool, implementation)
    with pytest.raises(Unavailable, match="Taichi has no bfloat16"):
        pool.compute(VECADD, implementation, addition("bfloat16"))


def test_the_torch_peers(pool):
    (adder,), transposer = VECADD.peers(), TRANSPOSE.peers()[0]
    mode_of(pool, adder)
    for dtype in dtypes.ALL:
        problem = transposition(dtype, 75, 131)
        target = pool.compute(TRANSPOSE, transposer, problem)["target"]
        assert_same_bits(target, problem.inputs["source"].T)
        if dtype in ("uint16", "uint32", "uint64"):
            with pytest.raises(Unavailable, match=f"torch cannot add {dtype}"):
                pool.compute(VECADD, adder, addition(dtype))
        else:
            assert_adds(pool, adder, addition(dtype))


@simple_on("cuda", "triton", "taichi", "numpy", "openmp", "openacc")
@pytest.mark.parametrize("dtype", dtypes.HALVES)
def test_every_half_is_added_exactly(pool, implementation, dtype, tmp_path):
    """Each finite value whose sums cannot overflow, subnormals too, with a random neighbour."""
    if mode_of(pool, implementation) == "compiler" or not taken_by(implementation, [dtype]):
        pytest.skip("it cannot run this type here")
    largest = np.array(dtypes.finfo(dtype).max / 4, dtype).view(np.uint16)
    rng, sizes = np.random.default_rng(0), np.arange(largest)
    near = np.clip(sizes + rng.integers(-4_000, 4_000, len(sizes)), 0, largest)
    signs = rng.integers(2, size=(2, len(sizes))) << 15
    a, b = (signs | [sizes, near]).astype(np.uint16).view(dtype)
    paths = [tmp_path / "a.npy", tmp_path / "b.npy"]
    for path, values in zip(paths, (a, b), strict=True):
        np.save(path, values.astype(np.float32))
    problem = VECADD.read(paths, {}, dtype)
    VECADD.write(problem, pool.compute(VECADD, implementation, problem), tmp_path / "c.npy")
    assert_same_bits(np.load(tmp_path / "c.npy").astype(dtype), a + b)


@simple_on("cuda", "triton", "taichi", "numpy", "openmp")
def test_streaming(pool, implementation):
    if mode_of(pool, implementation) == "compiler":
        pytest.skip("needs an NVIDIA GPU")
    for dtype in taken_by(implementation, dtypes.ALL if find_gpu() else EACH_KIND):
        assert_adds(pool, implementation, addition(dtype), memory_limit=MemoryLimit(stream=True))


@needs_gpu
@simple_on("cuda", "triton", "taichi")
@pytest.mark.parametrize("memory", ["native", "pinned", "staged"])
def test_every_transfer_path(pool, implementation, memory):
    """`again` runs without guard bands, and so on Taichi's own arrays where the path is native."""
    worker = pool.worker(target_of(implementation))
    problems = [addition(dtype) for dtype in taken_by(implementation, dtypes.ALL)]
    if memory == "staged":  # Only an array of 16 MiB or more is staged.
        problems += [addition(t, 2**23 + 3) for t in taken_by(implementation, ["bfloat16"])]
    for problem in problems:
        assert_adds(pool, implementation, problem, memory=memory)
        worker.call(Runner.again)
        assert_same_bits(worker.call(Runner.outputs)["c"], VECADD.oracle(problem)["c"])


@needs_gpu
@simple_on("cuda")
def test_each_type_has_its_ceilings(pool, implementation):
    def ceiling(dtype, tensor_cores=False):
        worker = pool.worker(target_of(implementation))
        return worker.call(Runner.arithmetic_ceiling, dtype, tensor_cores)

    plain = {dtype: ceiling(dtype) for dtype in dtypes.FLOATS}
    tensor = {dtype: ceiling(dtype, True) for dtype in (*dtypes.HALVES, "float64")}
    print(f"multiply-add: {plain}\ntensor cores: {tensor}")
    assert all(0 < rate < np.inf for rate in (*plain.values(), *tensor.values()))
