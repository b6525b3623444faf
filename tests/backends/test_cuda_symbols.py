"""Copying into a module's constant memory."""

import numpy as np
import pytest

from crosskernel.devices.gpu import CARDS
from crosskernel.launchers import cuda

SOURCE = """
__constant__ float table[8];
extern "C" __global__ void look_up(float* out) { out[threadIdx.x] = table[threadIdx.x]; }
"""
VALUES = np.arange(8, dtype=np.float32)


@pytest.fixture
def module(tmp_path):
    (tmp_path / "cuda_simple.cu").write_text(SOURCE)
    return cuda.Kernels(str(tmp_path / "cuda_simple.py"))


def test_the_builder_gets_the_variable_and_a_whole_array(module):
    copies = []
    cuda.use(lambda *_: lambda name: lambda *launch: copies.append((name, *launch[-1])))
    module.copy_to_symbol("table", VALUES)
    assert copies == [("&table", VALUES)]
    with pytest.raises(TypeError, match="a strided array"):
        module.copy_to_symbol("table", VALUES[::2])


def test_a_missing_variable_is_named_without_a_gpu(module):
    pytest.importorskip("cuda.bindings.nvrtc")
    from backends.cuda.compiler import builder

    cuda.use(builder(CARDS["T4"]))
    module.copy_to_symbol("table", VALUES)
    with pytest.raises(RuntimeError, match="out is not declared __constant__"):
        module.copy_to_symbol("out", VALUES)
