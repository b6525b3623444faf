"""Compiling CUDA kernels without a GPU, and checking each launch against a card's limits."""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import platformdirs
from cuda.bindings import nvrtc
from cuda.pathfinder import find_nvidia_header_directory

from crosskernel.kit import Hardware, Unavailable, cuda_launcher, install

_MAX_THREADS, _MAX_GRID_YZ, _REGISTERS = 1024, 65535, 65536
_USAGE = re.compile(r"entry function '(\w+)'.*?Used (\d+) registers([^\n]*)", re.DOTALL)


def version() -> str:
    try:
        _, major, minor = nvrtc.nvrtcVersion()
    except RuntimeError:
        raise Unavailable("NVRTC's library is not installed", install("nvrtc")) from None
    return f"{major}.{minor}"


@cache
def _headers() -> str:
    """The toolkit's, which CuPy needs too. Without one, a recent NVRTC unpacks its own."""
    if toolkit := find_nvidia_header_directory("cudart"):
        return f"-I{toolkit}"
    folder = platformdirs.user_cache_path("crosskernel") / f"nvrtc-{version()}"
    return f"--use-bundled-headers={folder}"


def compile_source(source: str, options: tuple[str, ...], capability: int) -> tuple[str, bytes]:
    """Returns the log, with each kernel's registers, spills and shared memory; and the code."""
    architecture = cuda_launcher.architecture(source, capability)
    # As CuPy does, flush subnormal numbers and take unmarked functions for the device's.
    flags = [*options, "-ftz=true", "-default-device", f"-arch={architecture}", "-Xptxas=-v"]
    if "#include <" in source:
        flags.append(_headers())
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), [flag.encode() for flag in flags])
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    code = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1] or 0)
    if code:
        nvrtc.nvrtcGetCUBIN(program, code)
    nvrtc.nvrtcDestroyProgram(program)
    text = log.decode().rstrip("\0")
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"does not compile for sm_{capability}: {text}")
    return text, bytes(code)


def builder(hardware: Hardware) -> cuda_launcher.Builder:
    def build(source: str, options: tuple[str, ...]) -> Callable[[str], cuda_launcher.Launch]:
        # Where there is a driver, NVRTC would answer from its cache, and with no log.
        log, _ = compile_source(source, (*options, "--no-cache"), hardware.capability)
        usage = {name: (int(registers), rest) for name, registers, rest in _USAGE.findall(log)}

        def find(name: str) -> cuda_launcher.Launch:
            if name.startswith(cuda_launcher.SYMBOL):
                if not re.search(
                    rf"__constant__[^;(]*\b{name.removeprefix(cuda_launcher.SYMBOL)}\b", source
                ):
                    raise RuntimeError(
                        f"{name.removeprefix(cuda_launcher.SYMBOL)} is not declared __constant__"
                    )
                return lambda *launch: None
            if name not in usage:
                raise RuntimeError(f'{name} was not compiled: is it declared extern "C"?')
            registers, rest = usage[name]
            static_bytes = sum(map(int, re.findall(r"(\d+) bytes smem", rest)))

            def launch(grid: Any, block: Any, shared_bytes: int, args: tuple[Any, ...]) -> None:
                threads = math.prod(block)
                for what, asked, limit in (
                    ("threads a block", threads, _MAX_THREADS),
                    ("registers a block", threads * registers, _REGISTERS),
                    ("blocks along y or z", max(grid[1:], default=1), _MAX_GRID_YZ),
                    ("bytes of shared memory", static_bytes + shared_bytes, hardware.shared_bytes),
                ):
                    if asked > limit:
                        raise RuntimeError(
                            f"{name} asks for {asked:,} {what}; "
                            f"sm_{hardware.capability} allows {limit:,}"
                        )
                if min(*grid, *block) < 1:
                    raise RuntimeError(f"{name} is launched with grid {grid} and block {block}")

            return launch

        return find

    return build
