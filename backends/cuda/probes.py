"""A copy and a multiply-add loop, which measure the GPU's peak bandwidth and arithmetic."""

from typing import Any

import numpy as np

from crosskernel.kit import Kernels, dtypes

_CHAINS = 8
_kernels = Kernels(__file__)
# The half types reach their peak only in pairs.
_MACROS = {
    "float32": {"T": "float", "FMA": "fmaf", "ADDEND": "0.5f"},
    "float64": {"T": "double", "FMA": "fma", "ADDEND": "0.5"},
    "float16": {"T": "__half2", "FMA": "__hfma2", "ADDEND": "factor"},
    "bfloat16": {"T": "__nv_bfloat162", "FMA": "__hfma2", "ADDEND": "factor"},
}


def _multiply_add(dtype: np.dtype) -> Any:
    return _kernels(CHAINS=_CHAINS, **_MACROS[dtypes.name_of(dtype)]).multiply_add


def first_kernel(source: Any, target: Any) -> None:
    _multiply_add(source.dtype)[1, 1](source, target, 1)


class CudaProbes:
    method = "a device-to-device copy; a CUDA kernel of independent multiply-adds"

    def copy(self, source: Any, target: Any) -> None:
        target.data.copy_from_device_async(source.data, source.nbytes)

    def multiply_add(self, source: Any, target: Any) -> int:
        grid, block, rounds = 8192, 256, 4096
        _multiply_add(source.dtype)[grid, block](source, target, rounds)
        lanes = 2 if source.itemsize == 2 else 1
        return 2 * lanes * _CHAINS * rounds * grid * block
