"""Taichi, on an NVIDIA GPU if there is one and otherwise on the CPU."""

import os
from pathlib import Path
from typing import Any

from crosskernel.kit import TENSOR_FILES, Backend, Device

from .loading import VERSION, import_taichi

_HERE = Path(__file__).parent


def _open(threads: int) -> Device:
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"  # Otherwise it calls home.
    os.environ["ENABLE_TAICHI_HEADER_PRINT"] = "0"
    os.environ.pop("TI_ARCH", None)  # It would override the arch that is asked for.
    import_taichi()
    from .device import open_device

    return open_device(threads)


def _first_kernel(source: Any, target: Any) -> None:
    from .kernels import multiply_add

    multiply_add(source, target, 1, 1)


BACKEND = Backend(
    name="taichi",
    title="Taichi",
    colour="#D55E00",
    order=3,
    open=_open,
    runs_on_cpu=True,
    missing_dtypes=("bfloat16",),
    cache_variables=("TI_OFFLINE_CACHE_FILE_PATH", "CUDA_CACHE_PATH"),
    first_kernel=_first_kernel,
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
        "Shared memory and warp operations exist only on the GPU, so tuned kernels lose Taichi's "
        "portability. Its staged and pinned transfers go through torch tensors.",
        "A call spends tens of microseconds in Python for each array. Kernels marked "
        "`@TaichiLauncher` avoid most of that through Taichi's internals, whose code they count.",
    ),
)
