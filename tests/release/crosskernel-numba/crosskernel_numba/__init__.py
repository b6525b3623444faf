"""Numba on the CPU, with its OpenMP threading layer.

Its implementations of the built-in workloads are in `workloads/NAME/`, beside this file.
"""

import os

from crosskernel import kit


def _open(threads: int) -> kit.Device:
    """Called in a worker of its own. Nothing may import Numba before this."""
    os.environ["NUMBA_THREADING_LAYER"], os.environ["NUMBA_NUM_THREADS"] = "omp", str(threads)
    numba = kit.need("numba", "pip install numba")
    kit.need("numba.np.ufunc.omppool", "install an OpenMP runtime, such as Debian's libgomp1")
    return kit.HostDevice("cpu", kit.Hardware(threads), {"numba": numba.__version__}, kit.InPlace())


BACKEND = kit.Backend(
    name="numba",
    title="Numba",
    colour="#CC79A7",
    order=5,
    open=_open,
    runs_on_cpu=True,
    cache_variables=("NUMBA_CACHE_DIR",),  # Having one says that its first call compiles.
    kernel_marks=("numba.njit",),
    concepts={"threads": r"\bprange\(", "tiling": r"\brange\([^()]*,[^()]*,[^()]*\)"},
    caveats=("Numba compiles a subset of Python and NumPy, here for the CPU alone.",),
)
