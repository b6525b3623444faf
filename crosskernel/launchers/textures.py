"""Texture objects, through which a CUDA kernel reads an array by the GPU's texture units.

A kernel takes one as `cudaTextureObject_t name`. Element i is `tex1Dfetch<float>(name, i)`.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from ..system.errors import Unavailable

DTYPE = np.dtype([("texture", np.uint64)])
_MOST_ELEMENTS = 1 << 27  # What every card allows.


def texture(array: Any) -> np.ndarray:
    """A flat, read-only view of a whole float32 array. It sees what earlier launches wrote."""
    if array.dtype != np.float32 or not array.flags.c_contiguous:
        raise TypeError("a texture needs a C-ordered array of float32")
    if array.size > _MOST_ELEMENTS:
        raise Unavailable(f"a texture holds {_MOST_ELEMENTS:,} elements, not {array.size:,}")
    if isinstance(array, np.ndarray):  # Kernels are only being compiled.
        return np.zeros(1, DTYPE)
    return np.array([(_bound(array.data.ptr, array.size).ptr,)], DTYPE)


@lru_cache(256)
def _bound(address: int, count: int) -> Any:
    """Cached, since it must outlive the launches that use it. It does not keep the memory."""
    import cupy as cp
    from cupy.cuda import runtime
    from cupy.cuda import texture as textures

    memory = cp.cuda.MemoryPointer(cp.cuda.UnownedMemory(address, 4 * count, None), 0)
    resource = textures.ResourceDescriptor(
        runtime.cudaResourceTypeLinear,
        arr=cp.ndarray((count,), np.float32, memory),
        chDesc=textures.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat),
        sizeInBytes=4 * count,
    )
    reading = textures.TextureDescriptor(readMode=runtime.cudaReadModeElementType)
    return textures.TextureObject(resource, reading)
