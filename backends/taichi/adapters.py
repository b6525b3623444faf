"""Finding the GPU that Metal or Vulkan would use. Taichi says nothing of its devices."""

import ctypes
import os
import struct
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from crosskernel.kit import Adapter, Unavailable, find_gpu

_LOADER = "vulkan-1.dll" if sys.platform == "win32" else "libvulkan.so.1"
_MOST_ARRAY_BYTES = 2**31 - 1  # Taichi's shaders address a buffer by a signed 32-bit offset.

# Values and places from vulkan_core.h.
_INTEGRATED, _DISCRETE, _VIRTUAL = 1, 2, 3  # Any other type of device is no GPU.
_APPLICATION, _INSTANCE, _PROPERTIES, _IDENTITY = 0, 1, 1000059001, 1000071004
_VERSION_1_1 = 1 << 22 | 1 << 12
_SHADER_FLOAT64, _FEATURES = 39, 55
_HEAP_COUNT_AT, _HEAPS_AT, _DEVICE_LOCAL = 260, 264, 1


@dataclass(frozen=True)
class VulkanDevice:
    index: int  # In the loader's order, by which Taichi knows it too.
    adapter: Adapter
    discrete: bool
    uuid: str


def metal_adapter() -> Adapter:
    """Taichi has wheels only for Apple silicon, whose GPU is part of the processor."""
    if sys.platform != "darwin":
        raise Unavailable("Metal exists only on a Mac", "--taichi-arch=vulkan")
    asked = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string", "hw.memsize"]
    chip, memory_bytes = subprocess.check_output(asked, text=True).splitlines()
    return Adapter(
        api="Metal",
        name=f"{chip} GPU",
        memory_bytes=int(memory_bytes) * 2 // 3,  # macOS keeps the rest from the GPU.
        most_array_bytes=_MOST_ARRAY_BYTES,
        float64=False,
        shares_host_memory=True,
    )


def choose_vulkan_device() -> VulkanDevice:
    """The one that TI_VISIBLE_DEVICE names, or else the best. A software renderer comes last."""
    devices, gpu = vulkan_devices(), find_gpu()
    if asked := os.environ.get("TI_VISIBLE_DEVICE"):
        devices = [device for device in devices if str(device.index) == asked]
    if not devices:
        raise Unavailable(
            f"Vulkan has no device {asked}" if asked else "Vulkan has no device here",
            "unset TI_VISIBLE_DEVICE" if asked else "install your GPU's Vulkan driver",
        )

    def merit(device: VulkanDevice) -> tuple[bool, ...]:
        is_cudas = bool(gpu and device.uuid == gpu.uuid)
        return is_cudas, not device.adapter.software, device.discrete

    best = max(devices, key=merit)
    # A record has one GPU, and its energy and free memory are read from that one.
    if gpu and not (
        best.adapter.software or best.uuid == gpu.uuid or best.adapter.name == gpu.name
    ):
        raise Unavailable(
            f"Vulkan's device is the {best.adapter.name}, and this run's GPU is the {gpu.name}",
            "set CUDA_VISIBLE_DEVICES=-1 to hide the NVIDIA GPU",
        )
    return best


def vulkan_devices() -> list[VulkanDevice]:
    try:
        vulkan = ctypes.CDLL(_LOADER)
    except OSError:
        return []
    if not hasattr(vulkan, "vkGetPhysicalDeviceProperties2"):  # A loader from before 2018.
        return []
    application = _structure("IPPIPII", _APPLICATION, 0, 0, 0, 0, 0, _VERSION_1_1)
    request = _structure("IPIPIPIP", _INSTANCE, 0, 0, ctypes.addressof(application), 0, 0, 0, 0)
    instance = ctypes.c_void_p()
    if vulkan.vkCreateInstance(request, None, ctypes.byref(instance)):
        return []
    try:
        return [_describe(vulkan, *each) for each in enumerate(_handles(vulkan, instance))]
    finally:
        vulkan.vkDestroyInstance(instance, None)


def _handles(vulkan: ctypes.CDLL, instance: ctypes.c_void_p) -> Iterator[ctypes.c_void_p]:
    count, handles = ctypes.c_uint32(64), (ctypes.c_void_p * 64)()
    if vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles) >= 0:
        yield from map(ctypes.c_void_p, handles[: count.value])


def _describe(vulkan: ctypes.CDLL, index: int, handle: ctypes.c_void_p) -> VulkanDevice:
    identity = _structure("IP48x", _IDENTITY, 0)
    properties = _structure("IP1024x", _PROPERTIES, ctypes.addressof(identity))
    features, memory = (ctypes.c_uint32 * _FEATURES)(), _structure("520x")
    vulkan.vkGetPhysicalDeviceProperties2(handle, properties)
    vulkan.vkGetPhysicalDeviceFeatures(handle, features)
    vulkan.vkGetPhysicalDeviceMemoryProperties(handle, memory)
    # deviceType, deviceName and limits.maxStorageBufferRange.
    kind, name, buffer_bytes = struct.unpack_from("32x I 256s 48x I", properties)
    (count,) = struct.unpack_from("I", memory, _HEAP_COUNT_AT)
    heaps = struct.iter_unpack("QI4x", memory.raw[_HEAPS_AT : _HEAPS_AT + 16 * count])
    adapter = Adapter(
        api="Vulkan",
        name=name.partition(b"\0")[0].decode(),
        memory_bytes=max(size for size, flags in heaps if flags & _DEVICE_LOCAL),
        most_array_bytes=min(buffer_bytes, _MOST_ARRAY_BYTES),
        float64=bool(features[_SHADER_FLOAT64]),
        shares_host_memory=kind != _DISCRETE,
        software=kind not in (_INTEGRATED, _DISCRETE, _VIRTUAL),
    )
    return VulkanDevice(index, adapter, kind == _DISCRETE, str(UUID(bytes=identity.raw[16:32])))


def _structure(layout: str, *values: int) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(struct.pack(layout, *values))
