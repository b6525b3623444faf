"""Each element as a percentage of its column's total, in CUDA through CuPy."""

from pathlib import Path

import cupy as cp
import numpy as np

kernels = cp.RawModule(code=Path("with_cuda.cu").read_text())

x = cp.asarray(np.load("matrix.npy").astype(np.float32))
rows, columns = x.shape
totals = cp.zeros(columns, np.float32)
percent = cp.zeros((rows, columns), np.float32)
kernels.get_function("add_up")((rows,), (columns,), (x, totals))
kernels.get_function("divide")((rows,), (columns,), (x, totals, percent))
np.save("percent.npy", percent.get())
