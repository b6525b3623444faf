"""Transfers into torch tensors, which Triton, Taichi and torch's own operators all accept."""

import re
from typing import Any

import numpy as np
import torch

from ..model.backend import Hardware, Mode, Transfers
from ..model.dtypes import as_array, as_tensor, to_torch
from ..model.problem import Buffer
from ..record.schema import Memory
from ..system.errors import Unavailable
from .host import InPlace
from .remedies import install_torch
from .staging import stager


class OnHost(InPlace):
    def allocate(self, buffer: Buffer) -> Any:
        return as_tensor(self.host_array(buffer))

    def upload(self, host: np.ndarray) -> Any:
        return as_tensor(host)


class Native:
    def host_array(self, buffer: Buffer) -> np.ndarray:
        return np.empty(buffer.shape, buffer.dtype)

    def allocate(self, buffer: Buffer) -> Any:
        return torch.empty(buffer.shape, dtype=to_torch(buffer.dtype), device="cuda")

    def upload(self, host: np.ndarray) -> Any:
        return as_tensor(host).cuda()

    def download(self, array: Any, host: np.ndarray) -> np.ndarray:
        as_tensor(host).copy_(array)
        return host

    def fill(self, array: Any, value: float) -> None:
        array.fill_(value)


class Pinned(Native):
    def host_array(self, buffer: Buffer) -> np.ndarray:
        pinned = torch.empty(buffer.shape, dtype=to_torch(buffer.dtype), pin_memory=True)
        return as_array(pinned)


class Staged(Native):
    def __init__(self, threads: int) -> None:
        torch.cuda.synchronize()  # Makes the context current.
        self.stager = stager(threads)

    def upload(self, host: np.ndarray) -> Any:
        if not self.stager.pays_for(host):
            return super().upload(host)
        array = torch.empty_like(as_tensor(host), device="cuda")
        self.stager.upload(host, array.data_ptr())
        return array

    def download(self, array: Any, host: np.ndarray) -> np.ndarray:
        alike = array.is_contiguous() and array.dtype == as_tensor(host).dtype
        if not (alike and array.shape == host.shape and self.stager.pays_for(host)):
            return super().download(array, host)
        self.stager.download(array.data_ptr(), host)
        return host


class TorchProbes:
    method = "a device-to-device copy; cuBLAS's float32 matrix product"

    def copy(self, source: Any, target: Any) -> None:
        target.copy_(source)

    def multiply_add(self, source: Any, target: Any) -> int:
        if source.dtype != torch.float32:
            raise Unavailable("cuBLAS multiplies this type on tensor cores")
        side = 4096
        matrix, product = (array[: side**2].view(side, side) for array in (source, target))
        torch.matmul(matrix, matrix, out=product)
        return 2 * side**3


class TensorCoreProduct:
    """cuBLAS's matrix product on the tensor cores."""

    def __init__(self, dtype: str) -> None:
        if not torch.cuda.is_available():
            raise Unavailable("the tensor cores' ceiling needs torch built for CUDA")
        # Large enough to reach the peak. Most cards are far slower in float64.
        side = 4096 if dtype == "float64" else 8192
        self.flops = 2 * side**3
        # Random, since tensor cores draw less power on constants, and then run faster.
        self.matrix = torch.randn(side, side, dtype=to_torch(dtype), device="cuda")
        self.product = torch.empty_like(self.matrix)

    def __call__(self) -> None:
        torch.matmul(self.matrix, self.matrix.T, out=self.product)


class TorchGpu:
    mode: Mode = "gpu"
    probes = TorchProbes()

    def __init__(self, hardware: Hardware, threads: int, versions: dict[str, str]) -> None:
        if not torch.cuda.is_available():
            raise Unavailable(
                f"torch {torch.__version__} cannot use this GPU",
                install_torch(),
            )
        built_for = [int(re.findall(r"\d+", arch)[0]) for arch in torch.cuda.get_arch_list()]
        if hardware.capability < min(built_for, default=0):
            raise Unavailable(
                f"torch {torch.__version__} needs sm_{min(built_for)}, and this GPU is "
                f"sm_{hardware.capability}",
                "install a build of torch for CUDA 12.6 (pytorch.org/get-started)",
            )
        self.hardware = hardware
        self.versions = {**versions, "torch": str(torch.__version__)}
        self._paths: dict[Memory, Transfers] = {
            "native": Native(),
            "pinned": Pinned(),
            "staged": Staged(threads),
        }

    def paths(self) -> tuple[Memory, ...]:
        return tuple(self._paths)

    def transfers(self, memory: Memory) -> Transfers:
        return self._paths[memory]

    def synchronise(self) -> None:
        torch.cuda.synchronize()

    def release(self) -> None:
        torch.cuda.empty_cache()
