"""What CuPy would let through is refused before the launch."""

import numpy as np
import pytest

from crosskernel.launchers import cuda

SOURCE = """
#include "header.cuh"
// __global__ void commented_out(int a) {
extern "C" __global__ void __launch_bounds__(128, 2)
    scale(const float4* __restrict__ x, unsigned* flags, float factor, long long count) {}
"""
X, FLAGS = np.zeros(8, np.float32), np.zeros(8, np.uint32)


class LikeCupy(np.ndarray):
    _c_contiguous = property(lambda self: self.flags.c_contiguous)


@pytest.fixture
def module(tmp_path):
    (tmp_path / "cuda_simple.cu").write_text(SOURCE)
    (tmp_path / "header.cuh").write_text("constexpr int FROM_THE_HEADER = 1;")
    launches = []

    def build(source, options):
        return lambda name: lambda *launch: launches.append((source, options, *launch))

    cuda.use(build)
    return cuda.Kernels(str(tmp_path / "cuda_simple.py")), launches


def test_scalars_take_their_declared_types(module):
    module, launches = module
    module(TILE=32).scale[3, (16, 8)](X, FLAGS, 0.5, 8)
    ((source, options, grid, block, shared_bytes, args),) = launches
    assert "FROM_THE_HEADER" in source
    assert "-DTILE=32" in options
    assert (grid, block, shared_bytes) == ((3,), (16, 8), 0)
    assert [type(arg) for arg in args[2:]] == [np.float32, np.int64]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((X.astype(np.float64), FLAGS, 0.5, 8), "an array of float64"),
        ((X[::2], FLAGS, 0.5, 8), "a strided array"),
        ((X, FLAGS, 0.5, 8.0), "was given 8.0"),
        ((X, 0, 0.5, 8), "a value of type int"),
        ((X, FLAGS, 0.5), "takes 4 arguments, not 3"),
    ],
)
@pytest.mark.parametrize("kind", [np.ndarray, LikeCupy])
def test_a_wrong_argument_is_named(module, args, cause, kind):
    args = [arg.view(kind) if isinstance(arg, np.ndarray) else arg for arg in args]
    with pytest.raises(TypeError, match=cause):
        module[0].scale[1, 1](*args)


def test_a_missing_kernel_is_named(module):
    with pytest.raises(AttributeError, match="no kernel commented_out"):
        module[0].commented_out[1, 1](0)
