"""The same workloads in CUDA, Triton, Taichi and NumPy: checked, timed and compared."""

__version__ = "0.1.0"
