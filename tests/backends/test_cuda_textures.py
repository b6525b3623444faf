"""Reading an array through a texture object."""

import numpy as np
import pytest
from support import needs_gpu

from crosskernel import kit
from crosskernel.model.backend_catalogue import find_backends

SOURCE = """
extern "C" __global__ void reverse(cudaTextureObject_t from, float* to) {
  to[threadIdx.x] = tex1Dfetch<float>(from, blockDim.x - 1 - threadIdx.x);
}
"""
MATRIX = np.arange(35, dtype=np.float32).reshape(5, 7)


@pytest.fixture
def reverse(tmp_path):
    (tmp_path / "reverse.cu").write_text(SOURCE)
    return lambda: kit.Kernels(str(tmp_path / "reverse.py")).reverse[1, MATRIX.size]


def test_it_compiles_and_refuses_a_plain_array(reverse):
    try:
        find_backends()["cuda"].open_compiler(kit.CARDS["T4"])
    except kit.Unavailable as missing:
        pytest.skip(str(missing))
    reverse()(kit.texture(MATRIX), MATRIX)
    with pytest.raises(TypeError, match="needs texture"):
        reverse()(MATRIX, MATRIX)


@pytest.mark.parametrize("array", [MATRIX.T, MATRIX.astype(np.float64)])
def test_other_layouts_and_types_are_refused(array):
    with pytest.raises(TypeError, match="C-ordered array of float32"):
        kit.texture(array)


def test_too_long_an_array_is_unavailable():
    with pytest.raises(kit.Unavailable, match="134,217,728"):
        kit.texture(np.empty(2**27 + 1, np.float32))


@needs_gpu
def test_a_texture_sees_what_an_earlier_launch_wrote(reverse):
    path = find_backends()["cuda"].open(1).transfers("native")
    first, second = path.upload(MATRIX), path.upload(0 * MATRIX)
    from_second = kit.texture(second)
    reverse()(kit.texture(first), second)
    first.fill(0)
    reverse()(from_second, first)
    np.testing.assert_array_equal(second.get(), MATRIX[::-1, ::-1])
    np.testing.assert_array_equal(first.get(), MATRIX)
