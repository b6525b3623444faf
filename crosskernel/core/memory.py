"""How much host memory is free, and refusing what will not fit before it is allocated."""

import re
from decimal import Decimal
from pathlib import Path

import psutil

from .errors import InputError

_CGROUP = Path("/sys/fs/cgroup")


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
    """Exactly, for a command."""
    power = max(power for power in range(5) if count % 1024**power == 0)
    return f"{count // 1024**power}{('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def free_host_bytes() -> int:
    """What the system has available, or what a container's limit leaves, whichever is less."""
    free: int = psutil.virtual_memory().available
    try:
        limit = int((_CGROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        return min(free, limit - int(usage["anon"]))
    except (OSError, ValueError, KeyError):
        return free


def require_host_memory(need_bytes: int, what: str) -> None:
    free = free_host_bytes()
    if need_bytes > free:
        raise InputError(
            f"{what} needs {format_bytes(need_bytes)} of memory, and {format_bytes(free)} is free"
        )
