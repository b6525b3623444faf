"""The devices on which peers run, by the kind of array that they take."""

import numpy as np

from ..model.backend import Device, Hardware
from .gpu import find_gpu
from .host import HostDevice, InPlace
from .remedies import install, need

CACHE_VARIABLES = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")


def open_for_peers(arrays: str, threads: int) -> Device:
    if arrays == "numpy":
        return HostDevice("cpu", Hardware(threads), {"numpy": np.__version__}, InPlace())
    torch = need("torch", install("peers"))
    from .tensors import OnHost, TorchGpu

    torch.set_num_threads(threads)
    if (gpu := find_gpu()) and torch.cuda.is_available():
        return TorchGpu(gpu.hardware, threads, {})
    return HostDevice("cpu", Hardware(threads), {"torch": str(torch.__version__)}, OnHost())
