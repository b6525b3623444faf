"""Taichi: on an NVIDIA GPU, else on another through Metal or Vulkan, else on the CPU."""

import os
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from crosskernel.kit import TENSOR_FILES, Backend, Device, Unavailable, find_gpu, stack_bytes

from .adapters import choose_vulkan_device, metal_adapter
from .loading import VERSION, import_taichi

_HERE = Path(__file__).parent


def _best_arch() -> str:
    if find_gpu():
        return "cuda"
    if sys.platform == "darwin":
        return "metal"
    # A card that was hidden from CUDA must not be taken through Vulkan, unless it is named.
    if "CUDA_VISIBLE_DEVICES" not in os.environ or "TI_VISIBLE_DEVICE" in os.environ:
        with suppress(Unavailable):
            if not choose_vulkan_device().adapter.software:
                return "vulkan"
    return "cpu"


def _open(threads: int, arch: str = "") -> Device:
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # Otherwise it calls home.
    os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "0"
    os.environ.pop("TI_ARCH", None)  # It would override the arch that is asked for.
    import_taichi()
    from .device import open_cpu, open_cuda
    from .portable import PortableGpu

    arch = arch or _best_arch()
    if arch == "metal":
        return PortableGpu(metal_adapter(), threads)
    if arch == "vulkan":
        device = choose_vulkan_device()
        import_module("taichi._lib").core.set_vulkan_visible_device(str(device.index))
        return PortableGpu(device.adapter, threads)
    return open_cuda(threads) if arch == "cuda" else open_cpu(threads)


def _first_kernel(source: Any, target: Any) -> None:
    from .kernels import multiply_add

    multiply_add(source, target, 1, 1)


BACKEND = Backend(
    name="taichi",
    title="Taichi",
    colour="#D55E00",
    order=3,
    open=_open,
    arches={arch: partial(_open, arch=arch) for arch in ("cuda", "metal", "vulkan", "cpu")},
    runs_on_cpu=True,
    missing_dtypes=("bfloat16",),
    cache_variables=("TI_OFFLINE_CACHE_FILE_PATH", "CUDA_CACHE_PATH"),
    first_kernel=_first_kernel,
    local_bytes=stack_bytes,
    launcher_needs=("taichi", VERSION),
    kernel_marks=("ti.kernel", "ti.func"),
    concepts={
        "thread indexing": r"block_dim|thread_idx",
        "shared memory": r"SharedArray",
        "barriers": r"block\.sync|warp\.sync",
        "atomics": r"\bti\.atomic_",
        "warp operations": r"simt\.warp\.(?!sync)",
        "unrolling": r"\bin ti\.static\(",
    },
    transfer_files=(_HERE / "device.py", *TENSOR_FILES),
    caveats=(
        "Taichi's releases have stopped; a fork, quadrants, is maintained. There are no wheels for "
        "Python 3.14 or for Linux on Arm.",
        "Taichi cannot use tensor cores, and emits code for sm_86 at the newest.",
        "Shared memory and warp operations need CUDA, so tuned kernels lose Taichi's "
        "portability. Its staged and pinned transfers go through torch tensors.",
        "A call spends tens of microseconds in Python for each array, and nearly twice as long "
        "for a torch tensor, so judge a simple row with many launches by its native total. "
        "Kernels marked `@TaichiLauncher` avoid most of that through Taichi's internals, whose "
        "code they count.",
    ),
)
