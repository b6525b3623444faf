"""A multiply-add loop, which measures the CPU's peak arithmetic where BLAS falls short of it."""

from dataclasses import dataclass
from typing import Any

from crosskernel.kit import HostDevice, OpenMP, dtypes

_TASKS_A_THREAD, _ROUNDS = 32, 1 << 17  # Some tens of milliseconds.
_kernels = OpenMP(__file__)


@dataclass
class OpenMPProbes:
    threads: int
    copy: Any
    method: str = "numpy.copyto on all threads; an OpenMP loop of independent multiply-adds"

    def multiply_add(self, source: Any, target: Any) -> int:
        loop = _kernels(T=dtypes.to_c(source.dtype)).multiply_add
        return int(loop(source, target, _TASKS_A_THREAD * self.threads, _ROUNDS))


class OpenMPDevice(HostDevice):
    @property
    def probes(self) -> OpenMPProbes:
        return OpenMPProbes(self.hardware.processors, super().probes.copy)
