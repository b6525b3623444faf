"""How much host memory is free, and refusing what will not fit before it is allocated."""

import re
import sys
from decimal import Decimal

import psutil

from .cgroups import free_bytes_in_cgroups
from .errors import InputError, TooLarge


def format_bytes(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"


def parse_bytes(option: str, text: str) -> int:
    """`2GiB` and `2G` are 2^31 bytes, and `2GB` is 2·10^9."""
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?b|i)?|b?)\s*", text.lower())
    if found:
        number, prefix, ending = found.groups()
        power = " kmgt".index(prefix or " ")
        if count := int(Decimal(number) * (1000 if ending == "b" else 1024) ** power):
            return count
    raise InputError(f"{option}={text}: expected a size above 0, such as 500MB or 2GiB")


def spell_bytes(count: int) -> str:
    """The size without rounding, as a command line would give it: "1536MiB"."""
    power = max(power for power in range(5) if count % 1024**power == 0)
    return f"{count // 1024**power}{('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def address_space_cap() -> int | None:
    """What `ulimit -v` allows each process, in bytes. Only Linux enforces it."""
    if sys.platform != "linux":
        return None
    import resource

    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if cap == resource.RLIM_INFINITY else cap


def free_host_bytes() -> int:
    """The least of what the system, `ulimit -v` and a container's or a job's limit leave."""
    free: int = psutil.virtual_memory().available
    if cap := address_space_cap():
        free = min(free, max(0, cap - psutil.Process().memory_info().vms))
    return min([free, *free_bytes_in_cgroups()])


def require_host_memory(need_bytes: int, what: str) -> None:
    free = free_host_bytes()
    if need_bytes > free:
        raise TooLarge(
            f"{what} needs {format_bytes(need_bytes)} of memory, and {format_bytes(free)} is free"
            + under_cap()
        )


def under_cap() -> str:
    """A clause about `ulimit -v` to end a message with, or "" if there is no such cap."""
    cap = address_space_cap()
    return f", under a cap of {format_bytes(cap)} a process (ulimit -v)" if cap else ""
