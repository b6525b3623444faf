"""Emptying the GPU's L2 cache, so that no round profits from the one before."""

from collections.abc import Callable

from ...model.backend import Device, Transfers
from ...model.problem import Buffer


def make_flush(device: Device, path: Transfers) -> Callable[[], None]:
    if device.mode != "gpu":
        return lambda: None
    # Twice the cache, because its replacement is not strictly least-recently-used.
    ballast = path.allocate(Buffer((max(1, device.hardware.cache_bytes // 2),)))

    def flush() -> None:
        path.fill(ballast, 0)
        device.synchronise()

    return flush
