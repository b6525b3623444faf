"""A copy and a multiply-add loop, which measure the GPU's peak bandwidth and arithmetic."""

from typing import Any

from crosskernel.kit import Kernels

_CHAINS = 8
_kernels = Kernels(__file__)(CHAINS=_CHAINS)


def first_kernel(source: Any, target: Any) -> None:
    _kernels.multiply_add[1, 1](source, target, 1)


class CudaProbes:
    method = "a device-to-device copy; a CUDA kernel of independent multiply-adds"

    def copy(self, source: Any, target: Any) -> None:
        target.data.copy_from_device_async(source.data, source.nbytes)

    def multiply_add(self, source: Any, target: Any) -> int:
        grid, block, rounds = 8192, 256, 4096
        _kernels.multiply_add[grid, block](source, target, rounds)
        return 2 * _CHAINS * rounds * grid * block
