"""Taichi on a GPU of any maker, through Metal or Vulkan."""

from typing import Any

import numpy as np
import taichi as ti

from crosskernel.kit import (
    Adapter,
    Buffer,
    Hardware,
    Memory,
    Mode,
    Transfers,
    Unavailable,
    find_gpu,
    format_bytes,
)

from .device import VERSIONS, Native, TaichiProbes, start

# Neither API gives these. The first only has to fill a GPU with work. The second sizes the flush
# between rounds, so it is the largest cache of any desktop GPU.
_PROCESSORS, _CACHE_BYTES = 32, 128 << 20


class Buffers(Native):
    """Taichi's own arrays, within the device's limits. Without float64, they hold float32."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter

    def allocate(self, buffer: Buffer) -> Any:
        held = Buffer(buffer.shape, "float32") if self._narrows(buffer.dtype) else buffer
        if held.nbytes > self.adapter.most_array_bytes:
            raise Unavailable(
                f"an array of {format_bytes(held.nbytes)} is more than {self.adapter.api} can "
                f"address here, which is {format_bytes(self.adapter.most_array_bytes)}"
            )
        return super().allocate(held)

    def upload(self, host: np.ndarray) -> Any:
        array = self.allocate(Buffer.like(host))
        array.from_numpy(host.astype(np.float32) if self._narrows(host.dtype) else host)
        return array

    def download(self, array: Any, host: np.ndarray) -> np.ndarray:
        if not self._narrows(host.dtype):
            return super().download(array, host)
        host[...] = array.to_numpy()
        return host

    def _narrows(self, dtype: Any) -> bool:
        return dtype == "float64" and not self.adapter.float64


class PortableGpu:
    probes = TaichiProbes()
    versions = VERSIONS

    def __init__(self, adapter: Adapter, threads: int) -> None:
        if not start(adapter.api.lower(), threads):
            raise Unavailable(
                f"Taichi cannot use the {adapter.name} through {adapter.api}", "--taichi-arch=cpu"
            )
        if not adapter.float64:
            ti.f64 = ti.float64 = ti.f32  # No kernel that names the real type would compile.
        self.mode: Mode = "interpreter" if adapter.software else "gpu"
        self.path = Buffers(adapter)
        known = gpu.hardware if (gpu := find_gpu()) else Hardware(_PROCESSORS, 0, 0, _CACHE_BYTES)
        cache_bytes = min(known.cache_bytes, adapter.most_array_bytes // 2)
        self.hardware = Hardware(known.processors, cache_bytes=cache_bytes, adapter=adapter)

    def paths(self) -> tuple[Memory, ...]:
        return ("native",)

    def transfers(self, memory: Memory) -> Transfers:
        if memory != "native":
            raise Unavailable(f"the {memory} path needs CUDA, not {self.path.adapter.api}")
        return self.path

    def synchronise(self) -> None:
        ti.sync()

    def release(self) -> None:
        """There is no pool."""
