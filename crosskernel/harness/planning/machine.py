"""The machine, as a record describes it."""

import platform
import re
from importlib import metadata
from pathlib import Path

import psutil

from ...devices import telemetry
from ...devices.gpu import find_gpu
from ...record.schema import Machine, Processor
from ...system.threads import usable_cores


def describe_machine() -> Machine:
    cpu = Processor(
        name=_cpu_name(),
        cores=usable_cores(),
        memory_bytes=psutil.virtual_memory().total,
        cache_bytes=_cpu_cache_bytes(),
    )
    gpu = None
    if found := find_gpu():
        gpu = Processor(
            name=found.name,
            cores=found.hardware.processors,
            memory_bytes=found.memory_bytes,
            cache_bytes=found.hardware.cache_bytes,
            shared_bytes=found.hardware.shared_bytes,
            capability=found.hardware.capability,
            driver=telemetry.driver_version(),
        )
    versions = {name: metadata.version(name) for name in ("numpy", "pytest", "pytest-benchmark")}
    return Machine(
        system=f"{platform.system()} {platform.machine()}",
        cpu=cpu,
        gpu=gpu,
        versions={"python": platform.python_version(), **versions},
    )


def _cpu_name() -> str:
    try:
        names = re.findall(r"^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text(), re.M)
    except OSError:
        names = []
    names = [name for name in names if name != "unknown"]
    return names[0] if names else platform.processor() or f"{platform.machine()} CPU"


def _cpu_cache_bytes() -> int:
    try:
        sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
        return 1024 * max((int(size.read_text().strip().rstrip("K")) for size in sizes), default=0)
    except (OSError, ValueError):
        return 0
