"""C with OpenMP on the CPU, built at run time by the system's compiler."""

import os
import platform
import sys
from pathlib import Path

from crosskernel.kit import Backend, Device, Hardware, InPlace, OpenMP, c_compiler

from .probes import OpenMPDevice

# A compiler that ignored the directives would give right answers on one thread, so it is refused.
_PROBE = """
#ifndef _OPENMP
#error "it does not support OpenMP"
#endif
#include <omp.h>
int use_threads(int threads) {
  int started = 0;
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
#pragma omp parallel reduction(+ : started)
  ++started;
  return started;
}
"""
_PACKAGES = {
    "debian": "sudo apt install gcc libomp-dev",
    "fedora": "sudo dnf install gcc libomp-devel",
    "arch": "sudo pacman -S gcc openmp",
    "suse": "sudo zypper install gcc",
    "alpine": "apk add build-base",
}


def _remedy() -> str:
    if sys.platform == "darwin":
        return "xcode-select --install; brew install libomp"
    if sys.platform == "win32":
        return "winget install BrechtSanders.WinLibs.POSIX.UCRT"
    release = platform.freedesktop_os_release() if Path("/etc/os-release").exists() else {}
    family = f"{release.get('ID')} {release.get('ID_LIKE')}"
    known = (command for name, command in _PACKAGES.items() if name in family)
    return next(known, "install gcc, or set CC to a compiler that has OpenMP")


def _open(threads: int) -> Device:
    flag_sets = [("-fopenmp",)]
    if sys.platform == "darwin":  # Apple's clang has OpenMP's front end, and Homebrew its library.
        flag_sets += [
            ("-Xpreprocessor", "-fopenmp", f"-I{libomp}/include", f"-L{libomp}/lib", "-lomp")
            for libomp in ("/opt/homebrew/opt/libomp", "/usr/local/opt/libomp")
        ]
    commands = [os.environ["CC"]] if os.environ.get("CC") else ["cc", "gcc", "clang"]
    # Older compilers only warn of an undeclared function, and guess that it returns an int.
    always = (*c_compiler.OPTIMISE, "-Werror=implicit-function-declaration")
    OpenMP.compiler, probe = c_compiler.find_c_compiler(
        commands, [(*always, *flags) for flags in flag_sets], _PROBE, _remedy()
    )
    hardware = Hardware(probe.use_threads(threads))  # OMP_THREAD_LIMIT may allow fewer.
    return OpenMPDevice("cpu", hardware, OpenMP.compiler.version, InPlace())


BACKEND = Backend(
    name="openmp",
    title="OpenMP",
    colour="#56B4E9",
    order=4,
    open=_open,
    cpu_only=True,
    runs_on_cpu=True,
    cache_variables=(c_compiler.CACHE_VARIABLE,),
    concepts={
        "threads": r"#pragma omp parallel",
        "thread indexing": r"\bomp_get_thread_num\b",
        "barriers": r"#pragma omp (barrier|single|critical)",
        "atomics": r"#pragma omp atomic",
        "vectorising": r"#pragma omp .*\bsimd\b|\bvector_size\b",
        "unrolling": r"#pragma (GCC )?unroll",
    },
    caveats=(
        "OpenMP needs a C compiler where it runs, and its speed depends on that compiler's "
        "vectoriser. These kernels use the CPU alone.",
    ),
)
