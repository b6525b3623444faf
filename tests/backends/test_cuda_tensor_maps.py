"""Hopper's bulk copies and its own instructions."""

import numpy as np
import pytest
from support import needs_gpu

from crosskernel import kit
from crosskernel.model.backend_catalogue import find_backends

SOURCE = r"""
extern "C" __global__ void fetch(const __grid_constant__ TensorMap from, T* to, int row) {
  __shared__ alignas(128) T box[4 * 8];
  __shared__ unsigned long long arrived;
  unsigned into = __cvta_generic_to_shared(box), barrier = __cvta_generic_to_shared(&arrived);
  asm volatile(
      "wgmma.fence.sync.aligned;\n{\n.reg .pred first, done;\nsetp.eq.u32 first, %4, 0;\n"
      "@first mbarrier.init.shared.b64 [%1], 1;\nfence.proxy.async;\nbar.sync 0;\n"
      "@first mbarrier.arrive.expect_tx.shared.b64 _, [%1], 64;\n"
      "@first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%2, {8, %3}], [%1];\n"
      "wait: mbarrier.try_wait.parity.shared.b64 done, [%1], 0;\n@!done bra wait;\n}"
      ::"r"(into), "r"(barrier), "l"(&from), "r"(row), "r"(threadIdx.x) : "memory");
  if (threadIdx.x < 32) to[threadIdx.x] = box[threadIdx.x];
}
"""
MATRIX = np.arange(5 * 16, dtype=np.float16).reshape(5, 16)


@pytest.fixture
def fetch(tmp_path):
    (tmp_path / "fetch.cu").write_text(SOURCE)
    return lambda: kit.Kernels(str(tmp_path / "fetch.py"))(T="__half").fetch[1, 128]


def test_it_compiles_for_hopper_and_refuses_a_plain_array(fetch):
    try:
        find_backends()["cuda"].open_compiler(kit.CARDS["H100"])
    except kit.Unavailable as missing:
        pytest.skip(str(missing))
    fetch()(kit.tensor_map(MATRIX, (4, 8), 0), MATRIX, 2)
    with pytest.raises(TypeError, match="needs tensor_map"):
        fetch()(MATRIX, MATRIX, 2)


@pytest.mark.parametrize(
    ("shape", "box", "cause"),
    [((5, 12), (4, 8), "16 bytes"), ((5, 16), (257, 8), "no box"), ((5, 256), (4, 128), "no box")],
)
def test_what_the_engine_cannot_copy_is_refused(shape, box, cause):
    with pytest.raises(ValueError, match=cause):
        kit.tensor_map(np.zeros(shape, np.float16), box)


@needs_gpu
def test_a_box_past_the_end_is_filled_with_zeros(fetch):
    if kit.find_gpu().hardware.capability != 90:
        pytest.skip("needs a Hopper GPU")
    path = find_backends()["cuda"].open(1).transfers("native")
    matrix, box = path.upload(MATRIX), path.allocate(kit.Buffer((4, 8), "float16"))
    fetch()(kit.tensor_map(matrix, (4, 8), 0), box, 2)
    np.testing.assert_array_equal(box.get(), np.pad(MATRIX[2:, 8:], ((0, 1), (0, 0))))
