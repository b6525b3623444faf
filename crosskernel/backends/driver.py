"""The CUDA driver's library, which every machine with an NVIDIA GPU has."""

import ctypes
import sys
from functools import cache

import numpy as np

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_PORTABLE, _NO_TIMING, _NOT_READY = 1, 2, 600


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


class PinnedBuffer:
    """Lives as long as the process. Its copies go on the default stream, in order with kernels."""

    def __init__(self, size: int) -> None:
        self._address, self._done = ctypes.c_void_p(), ctypes.c_void_p()
        _call("cuMemHostAlloc", ctypes.byref(self._address), ctypes.c_size_t(size), _PORTABLE)
        _call("cuEventCreate", ctypes.byref(self._done), _NO_TIMING)
        start = ctypes.cast(self._address, ctypes.POINTER(ctypes.c_ubyte))
        self.host = np.ctypeslib.as_array(start, (size,))

    def send(self, device_address: int, count: int) -> None:
        device = ctypes.c_uint64(device_address)
        _call("cuMemcpyHtoDAsync_v2", device, self._address, ctypes.c_size_t(count), None)
        _call("cuEventRecord", self._done, None)

    def receive(self, device_address: int, count: int) -> None:
        device = ctypes.c_uint64(device_address)
        _call("cuMemcpyDtoHAsync_v2", self._address, device, ctypes.c_size_t(count), None)
        _call("cuEventRecord", self._done, None)

    def wait(self) -> None:
        """Until its last copy has ended."""
        if _call("cuEventQuery", self._done) == _NOT_READY:
            _call("cuEventSynchronize", self._done, blocking=True)
