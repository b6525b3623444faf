"""The devices on which peers run, by the kind of array that they take."""

import numpy as np

from ..model.backend import Device, Hardware
from ..model.backend_catalogue import find_backends
from ..record.schema import NEEDS_GPU
from ..system.errors import Unavailable
from .gpu import NO_GPU, find_gpu
from .host import HostDevice, InPlace
from .remedies import install, need

CACHE_VARIABLES = {
    "torch": ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"),
    "cupy": ("CUPY_CACHE_DIR", "CUDA_CACHE_PATH"),
}


def open_for_peers(arrays: str, threads: int) -> Device:
    if arrays == "numpy":
        return HostDevice("cpu", Hardware(threads), {"numpy": np.__version__}, InPlace())
    if arrays == "cupy":
        if find_gpu() is None:
            raise Unavailable(f"{NEEDS_GPU}, and {NO_GPU}")
        return find_backends()["cuda"].open(threads)
    torch = need("torch", install("peers"))
    from .tensors import OnHost, TorchGpu

    torch.set_num_threads(threads)
    if (gpu := find_gpu()) and torch.cuda.is_available():
        return TorchGpu(gpu.hardware, threads, {})
    return HostDevice("cpu", Hardware(threads), {"torch": str(torch.__version__)}, OnHost())
