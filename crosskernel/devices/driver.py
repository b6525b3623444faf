"""Streams, copies, pinned buffers and limits through the CUDA driver's library, with ctypes."""

import ctypes
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_PORTABLE, _NON_BLOCKING, _NO_TIMING, _NOT_READY = 1, 1, 2, 600
_STACK_SIZE = 0  # Of CUlimit.
_WSL_LIBRARIES = Path("/usr/lib/wsl/lib")


def loader_environment() -> dict[str, str]:
    """What a new process needs to open the driver as `libcuda.so`, as Taichi does.

    Under WSL, the loader's cache lists it only as `libcuda.so.1`.
    """
    if not (_WSL_LIBRARIES / "libcuda.so").exists():
        return {}
    folders = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(_WSL_LIBRARIES)])
    return {"LD_LIBRARY_PATH": os.pathsep.join(folders)}


@cache
def _libraries() -> tuple[ctypes.CDLL, ctypes.CDLL]:
    """Calls through the first let other threads run; calls through the second do not.

    Taking the interpreter lock back from other threads costs far more than queueing a copy, and
    CuPy and torch give it up several times a copy. That is why staging does not use them.
    """
    return ctypes.CDLL(LIBRARY), ctypes.PyDLL(LIBRARY)


def _call(name: str, *args: object, blocking: bool = False) -> int:
    status: int = getattr(_libraries()[not blocking], name)(*args)
    if status not in (0, _NOT_READY):
        raise RuntimeError(f"{name} failed with CUDA error {status}")
    return status


def current_context() -> ctypes.c_void_p:
    context = ctypes.c_void_p()
    _call("cuCtxGetCurrent", ctypes.byref(context))
    return context


def enter_context(context: ctypes.c_void_p) -> None:
    _call("cuCtxSetCurrent", context)


@cache
def lend_context_to_collector() -> None:
    """Python's garbage collector runs in any thread, and may free an array of this context."""
    context = current_context()

    def enter(phase: str, _: object) -> None:
        with suppress(RuntimeError):  # A forked child cannot use the driver.
            if phase == "start" and not current_context().value:
                enter_context(context)

    gc.callbacks.append(enter)


def wait_for_all_streams() -> None:
    _call("cuCtxSynchronize", blocking=True)


def stack_bytes(action: Callable[[], object]) -> int:
    """The largest stack frame of the kernels that `action` launches, none of which may recurse.

    The driver raises a context's stack size to what each launch needs, so it is first set to 0.
    """
    before, needed = ctypes.c_size_t(), ctypes.c_size_t()
    _call("cuCtxGetLimit", ctypes.byref(before), _STACK_SIZE)
    _call("cuCtxSetLimit", _STACK_SIZE, ctypes.c_size_t(0), blocking=True)
    try:
        action()
        _call("cuCtxGetLimit", ctypes.byref(needed), _STACK_SIZE)
    finally:
        _call("cuCtxSetLimit", _STACK_SIZE, before, blocking=True)
    return needed.value


def start_profiler() -> None:
    """A profiler that was told to wait for this sees the launches from here on."""
    _call("cuProfilerStart")


class Stream:
    """A queue of copies. The default one keeps order with kernels, and any other overlaps them."""

    def __init__(self, overlapping: bool = False) -> None:
        self.handle = ctypes.c_void_p()
        if overlapping:
            _call("cuStreamCreate", ctypes.byref(self.handle), _NON_BLOCKING)

    def send(self, device_address: int, host: np.ndarray, blocking: bool = False) -> None:
        """A copy from pageable memory keeps its caller waiting, so that one is `blocking`."""
        places = ctypes.c_uint64(device_address), ctypes.c_void_p(host.ctypes.data)
        size = ctypes.c_size_t(host.nbytes)
        _call("cuMemcpyHtoDAsync_v2", *places, size, self.handle, blocking=blocking)

    def receive(self, device_address: int, host: np.ndarray, blocking: bool = False) -> None:
        places = ctypes.c_void_p(host.ctypes.data), ctypes.c_uint64(device_address)
        size = ctypes.c_size_t(host.nbytes)
        _call("cuMemcpyDtoHAsync_v2", *places, size, self.handle, blocking=blocking)

    def wait(self) -> None:
        _call("cuStreamSynchronize", self.handle, blocking=True)


class PinnedBuffer:
    """Page-locked host memory, which the GPU can copy at full speed. It is never freed."""

    def __init__(self, size: int, stream: Stream) -> None:
        self._address, self._done, self._stream = (
            ctypes.c_void_p(),
            ctypes.c_void_p(),
            stream.handle,
        )
        _call("cuMemHostAlloc", ctypes.byref(self._address), ctypes.c_size_t(size), _PORTABLE)
        _call("cuEventCreate", ctypes.byref(self._done), _NO_TIMING)
        start = ctypes.cast(self._address, ctypes.POINTER(ctypes.c_ubyte))
        self.host = np.ctypeslib.as_array(start, (size,))

    def send(self, device_address: int, count: int) -> None:
        device = ctypes.c_uint64(device_address)
        _call("cuMemcpyHtoDAsync_v2", device, self._address, ctypes.c_size_t(count), self._stream)
        _call("cuEventRecord", self._done, self._stream)

    def receive(self, device_address: int, count: int) -> None:
        device = ctypes.c_uint64(device_address)
        _call("cuMemcpyDtoHAsync_v2", self._address, device, ctypes.c_size_t(count), self._stream)
        _call("cuEventRecord", self._done, self._stream)

    def wait(self) -> None:
        """Block until this buffer's last copy has ended."""
        if _call("cuEventQuery", self._done) == _NOT_READY:
            _call("cuEventSynchronize", self._done, blocking=True)
