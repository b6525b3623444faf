"""Compiling Triton kernels without a GPU, for a given card."""

from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from crosskernel.kit import Hardware

_launch = triton.JITFunction.run


class _Driver:
    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware

    def get_current_device(self) -> int:
        return self.hardware.capability  # Compiled kernels are kept by device.

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self.hardware.capability, 32)


def compile_instead_of_launching(hardware: Hardware) -> None:
    """Make every launch in this process compile its kernel for `hardware`, and not run it."""

    def run(kernel: Any, *args: Any, warmup: bool, **options: Any) -> Any:
        compiled = _launch(kernel, *args, warmup=True, **options)
        if compiled.metadata.shared > hardware.shared_bytes:
            raise triton.OutOfResources(
                compiled.metadata.shared, hardware.shared_bytes, "shared memory"
            )
        return compiled

    triton.runtime.driver.set_active(_Driver(hardware))
    triton.JITFunction.run = run
