"""What a user would call instead."""

import ctypes
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from crosskernel.kit import Job, Peer, Unavailable

from .workload import BINS, Params

_FINDS_RANGE = "It first passes over the values to find their range."
# CuPy binds this routine only with 64-bit counters, whose atomics are far slower.
_CUB = """
#include <cub/device/device_histogram.cuh>
extern "C" int count(void* scratch, size_t* bytes, unsigned char* values, int* counts, int n) {
  return cub::DeviceHistogram::HistogramEven(scratch, *bytes, values, counts, 257, 0, 256, n);
}
"""


def with_torch(job: Job[Params]) -> None:
    job.arrays.counts.copy_(job.arrays.values.bincount(minlength=BINS))


def with_cupy(job: Job[Params]) -> None:
    import cupy

    job.arrays.counts[:] = cupy.bincount(job.arrays.values, minlength=BINS)


@cache
def _cub_count(capability: int) -> Callable[..., int]:
    if not shutil.which("nvcc"):
        raise Unavailable("it is C++, and nvcc is not on PATH", "install the CUDA Toolkit")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        source, library = Path(folder, "cub.cu"), Path(folder, "cub.so")
        source.write_text(_CUB)
        flags = "-O3", f"-arch=sm_{capability}", "-shared", "-Xcompiler=-fPIC"
        built = subprocess.run(
            ["nvcc", *flags, source, "-o", library], capture_output=True, text=True, check=False
        )
        if built.returncode:
            raise Unavailable(f"nvcc cannot build it: {built.stderr}", "check the CUDA Toolkit")
        return ctypes.CDLL(str(library)).count


def with_cub(job: Job[Params]) -> None:
    """Given no scratch, the routine only says how much it needs."""
    import cupy

    a, count, size = job.arrays, _cub_count(job.hardware.capability), ctypes.c_size_t()
    values, counts = (ctypes.c_void_p(array.data.ptr) for array in (a.values, a.counts))
    arguments = ctypes.byref(size), values, counts, len(a.values)
    count(None, *arguments)
    scratch = cupy.cuda.alloc(size.value)
    if status := count(ctypes.c_void_p(scratch.ptr), *arguments):
        raise cupy.cuda.runtime.CUDARuntimeError(status)


PEERS = (
    Peer("torch", "torch", with_torch, ("torch",), note=_FINDS_RANGE),
    Peer("cupy", "cupy", with_cupy, ("cupy",), gpu_only=True, note=_FINDS_RANGE),
    Peer("cub", "cupy", with_cub, ("cupy",), gpu_only=True),
)
