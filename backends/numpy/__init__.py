"""NumPy on the CPU, with a pool of threads in its tuned variants."""

import numpy as np

from crosskernel.kit import Backend, Device, Hardware, HostDevice, InPlace


def _open(threads: int) -> Device:
    return HostDevice("cpu", Hardware(threads), {"numpy": np.__version__}, InPlace())


BACKEND = Backend(
    name="numpy",
    title="NumPy",
    colour="#E69F00",
    order=6,
    open=_open,
    cpu_only=True,
    runs_on_cpu=True,
    simple_is_serial=True,
    concepts={
        "threads": r"\bparallel_for\(",
        "tiling": r"\brange\([^()]*,[^()]*,[^()]*\)",
        "reused buffers": r"\bout=",
    },
    caveats=("NumPy cannot fuse loops, and its threads share the interpreter lock between calls.",),
)
