"""The device on which a function runs, by the kind of array that it takes.

This may be the user's own process, so no library is reconfigured, and none is started twice.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..devices.gpu import NO_GPU, find_gpu
from ..devices.host import HostDevice, InPlace
from ..devices.remedies import install, need
from ..model.backend import Backend, Device, Hardware
from ..model.backend_catalogue import find_backends
from ..system.errors import Unavailable
from .arrays import Kind

_TITLES = {"cupy": "CuPy", "jax": "JAX", "torch": "torch"}
_OTHER_COLOUR = "#555555"


def backend_for(library: str, kind: Kind) -> Backend:
    """What a function's rows are filed under. Its device goes by its arrays, not by its kernels."""
    title = _TITLES.get(library, library.capitalize())
    plain = Backend(
        name=library,
        title=title,
        colour=_OTHER_COLOUR,
        order=0,
        open=partial(open_device, kind),
        kernel_marks=("cuda.jit", "njit", "wp.kernel", "wp.func", "helion.kernel"),
        concepts={},
    )
    if known := find_backends().get(library):
        kept = ("title", "colour", "kernel_marks", "concepts", "tensor_capability")
        return replace(plain, **{name: getattr(known, name) for name in kept})
    return plain


def open_device(kind: Kind, threads: int) -> Device:
    """Its arrays are NumPy's on the host. On a GPU they are CuPy's for CuPy, and else torch's."""
    gpu = find_gpu()
    if kind == "cupy":
        if gpu is None:
            raise Unavailable(f"CuPy needs a GPU, and {NO_GPU}")
        return find_backends()["cuda"].open(threads)
    library = np if kind == "numpy" else need(kind, f"pip install {kind}")
    version = library.__version__
    versions = {str(kind): ".".join(map(str, version)) if kind == "taichi" else str(version)}
    if kind == "taichi":
        if library.lang.impl.get_runtime().prog is None:
            find_backends()["taichi"].arches["cuda" if gpu else "cpu"](threads)
        arch = library.lang.impl.current_cfg().arch
        if arch not in (library.cuda, library.cpu):
            raise Unavailable(f"Taichi was started on {arch.name}; only CUDA and the CPU are timed")
        on_gpu = arch == library.cuda
    elif kind == "jax":
        on_gpu = library.default_backend() == "gpu"
    else:
        on_gpu = kind == "torch" and library.cuda.is_available()
    if not (gpu and on_gpu):
        return HostDevice("cpu", Hardware(threads), versions, InPlace())
    need("torch", install("peers"))
    from ..devices.tensors import TorchGpu

    return TorchGpu(gpu.hardware, threads, versions)
