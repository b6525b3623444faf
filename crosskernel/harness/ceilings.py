"""The machine's limits, measured as the rows are."""

import statistics
from collections.abc import Callable

from ..core.backend import Device
from ..core.problem import Buffer
from ..core.record import Ceilings
from .flush import make_flush
from .profiling import kernel_time
from .sampling import clock

COPIED = Buffer((1 << 26,))  # 256 MiB, which is several times any cache.
ROUNDS = 5


def measure_ceilings(device: Device) -> Ceilings:
    path, on_gpu = device.transfers("native"), device.mode == "gpu"
    flush = make_flush(device, path)

    def seconds(action: Callable[[], object], kernel_only: bool = False) -> float:
        def run() -> None:
            action()
            device.synchronise()

        def once() -> float:
            flush()
            return clock(run)

        run()
        if kernel_only and (found := kernel_time(run, flush, ROUNDS)):
            return found[0]
        return statistics.median(once() for _ in range(ROUNDS))

    source, target = path.allocate(COPIED), path.allocate(COPIED)
    path.fill(source, 1)
    copy_s = seconds(lambda: device.probes.copy(source, target), on_gpu)
    flops = device.probes.multiply_add(source, target)
    arithmetic_s = seconds(lambda: device.probes.multiply_add(source, target), on_gpu)
    upload_rate = download_rate = staged_rate = None
    if on_gpu and "pinned" in device.paths():
        bus = device.transfers("pinned")
        host = bus.host_array(COPIED)
        host.fill(1)
        array = bus.upload(host)
        upload_rate = COPIED.nbytes / seconds(lambda: bus.upload(host))
        download_rate = COPIED.nbytes / seconds(lambda: bus.download(array, host))
    if on_gpu and "staged" in device.paths():
        staged = device.transfers("staged")
        pageable = staged.host_array(COPIED)
        pageable.fill(1)
        staged_rate = COPIED.nbytes / seconds(lambda: staged.upload(pageable))
    return Ceilings(
        copy_bytes_per_s=2 * COPIED.nbytes / copy_s,
        flops_per_s=flops / arithmetic_s,
        upload_bytes_per_s=upload_rate,
        download_bytes_per_s=download_rate,
        staged_bytes_per_s=staged_rate,
        method=device.probes.method,
    )
