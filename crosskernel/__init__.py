"""The same workloads in CUDA, Triton, Taichi, OpenMP and NumPy: checked, timed and compared."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Result, Solution, bench, bench_test, load, on, run, solve
    from .system.errors import InputError, Unavailable

__all__ = [
    "InputError",
    "Result",
    "Solution",
    "Unavailable",
    "bench",
    "bench_test",
    "load",
    "on",
    "run",
    "solve",
]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """On first use, since every worker imports this package and needs none of them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(".api", __name__), name)
