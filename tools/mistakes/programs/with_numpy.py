"""Each element as a percentage of its column's total, in NumPy."""

import numpy as np

x = np.load("matrix.npy").astype(np.float32)
rows, columns = x.shape
percent = np.zeros((rows, columns), np.float32)
totals = x.sum(axis=0)
percent[:] = 100.0 * x / totals
np.save("percent.npy", percent)
