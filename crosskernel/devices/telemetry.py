"""What NVML says about the GPU. A reading that it does not offer is None."""

import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import pynvml

from .gpu import find_gpu

ENERGY_WINDOW_S = 0.45  # The counter moves about every 0.1 s.
_THROTTLES = {0x04: "power cap", 0x08: "hardware slowdown", 0x60: "heat", 0x80: "power brake"}


@cache
def _handle() -> Any:
    gpu = find_gpu()
    try:
        pynvml.nvmlInit()
        if gpu and pynvml.nvmlDeviceGetCount() == 1:
            return pynvml.nvmlDeviceGetHandleByIndex(0)
        return gpu and pynvml.nvmlDeviceGetHandleByPciBusId(gpu.bus_id)
    except pynvml.NVMLError:
        return None


def _read(query: Callable[[Any], Any]) -> Any:
    try:
        return query(_handle()) if _handle() else None
    except pynvml.NVMLError:
        return None


@cache
def _is_divided() -> bool:
    """Whether this process has a MIG instance, and not the whole card."""
    modes = _read(pynvml.nvmlDeviceGetMigMode)  # Now, and after the next reset.
    return bool(modes and modes[0] == pynvml.NVML_DEVICE_MIG_ENABLE)


def _read_own(query: Callable[[Any], Any]) -> Any:
    """As `_read`, but of this process's MIG instance where the card is divided."""
    if _is_divided() and (gpu := find_gpu()):
        return _read(lambda _: query(pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{gpu.uuid}")))
    return _read(query)


def gpu_count() -> int:
    """Without starting CUDA, which would fix the GPUs that this process sees."""
    try:
        pynvml.nvmlInit()
        return int(pynvml.nvmlDeviceGetCount())
    except pynvml.NVMLError:
        return 0


def driver_version() -> str:
    return _read(lambda _: pynvml.nvmlSystemGetDriverVersion()) or ""


def free_bytes() -> int | None:
    """Where NVML does not say, all the memory that CUDA sees. None only without a GPU."""
    if memory := _read_own(pynvml.nvmlDeviceGetMemoryInfo):
        return int(memory.free)
    return gpu.memory_bytes if (gpu := find_gpu()) else None


def process_count() -> int:
    """Those that only compute. Windows lists every desktop program as computing and drawing."""
    drawing = {one.pid for one in _read_own(pynvml.nvmlDeviceGetGraphicsRunningProcesses) or ()}
    computing = _read_own(pynvml.nvmlDeviceGetComputeRunningProcesses) or ()
    return sum(one.pid not in drawing for one in computing)


def throttles() -> set[str]:
    reasons = _read(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons) or 0
    return {name for bits, name in _THROTTLES.items() if reasons & bits}


def power_w(action: Callable[[], object]) -> float | None:
    """The board's mean power while `action` repeats, between two ticks of its energy counter."""
    if _is_divided():  # The counter includes the other instances' work.
        return None
    ticks: list[tuple[float, int]] = []
    stop = threading.Event()

    def watch() -> None:
        last = _read(pynvml.nvmlDeviceGetTotalEnergyConsumption)
        while last is not None and not stop.wait(0.005):
            if (now := _read(pynvml.nvmlDeviceGetTotalEnergyConsumption)) not in (last, None):
                ticks.append((time.perf_counter(), last := now))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        deadline = time.perf_counter() + ENERGY_WINDOW_S
        while time.perf_counter() < deadline and watcher.is_alive():
            action()
    finally:
        stop.set()
        watcher.join()
    if len(ticks) < 2:
        return None
    (start_s, start_mj), (end_s, end_mj) = ticks[0], ticks[-1]
    return (end_mj - start_mj) / 1000 / (end_s - start_s)
