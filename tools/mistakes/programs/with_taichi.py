"""Each element as a percentage of its column's total, in Taichi."""

import numpy as np
import taichi as ti

ti.init(arch=ti.cuda, enable_fallback=False)
Matrix, Vector = ti.types.ndarray(ti.f32, ndim=2), ti.types.ndarray(ti.f32, ndim=1)


# Each outermost loop runs in parallel, and ends before the next begins. `+=` is atomic.
@ti.kernel
def percentages(x: Matrix, totals: Vector, percent: Matrix):
    for row, column in x:
        totals[column] += x[row, column]
    for row, column in ti.ndrange(x.shape[0], x.shape[1]):
        percent[row, column] = 100.0 * x[row, column] / totals[column]


x = np.load("matrix.npy").astype(np.float32)
rows, columns = x.shape
totals = np.zeros(columns, np.float32)
percent = np.zeros((rows, columns), np.float32)
percentages(x, totals, percent)
np.save("percent.npy", percent)
