"""Importing Taichi, and the remedy for each way in which its wheel fails to suit a machine."""

import platform
import re
import sys

from crosskernel.kit import Unavailable, need

VERSION = "1.7.4"
_PLATFORMS_WITH_WHEELS = {("linux", "x86_64"), ("darwin", "arm64"), ("win32", "AMD64")}


def import_taichi() -> None:
    try:
        need("taichi", "")
    except Unavailable as missing:
        raise Unavailable(missing.reason, _remedy(missing.reason)) from None


def _remedy(reason: str) -> str:
    if "libX11" in reason:
        return "sudo apt install libx11-6, or sudo dnf install libX11; it needs no display"
    if re.search(r"GLIBC_[\d.]+' not found", reason):  # The wheel's tag claims 2.27.
        return "use a system or a container with glibc 2.34 or later: Ubuntu 22.04, RHEL 9"
    if (sys.platform, platform.machine()) not in _PLATFORMS_WITH_WHEELS:
        return "use x86-64 Linux or Windows, or a Mac with Apple silicon: it has no other wheels"
    if sys.version_info >= (3, 14):
        return "use Python 3.11 to 3.13: it has no later wheels"
    return f"pip install taichi=={VERSION}"
