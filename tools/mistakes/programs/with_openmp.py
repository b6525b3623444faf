"""Each element as a percentage of its column's total, in C with OpenMP through ctypes."""

import ctypes
import subprocess

import numpy as np

flags = ["-O2", "-fopenmp", "-shared", "-fPIC"]
subprocess.run(["gcc", *flags, "with_openmp.c", "-o", "kernels.so"], check=True)
kernels = ctypes.CDLL("./kernels.so")

x = np.load("matrix.npy").astype(np.float32)
rows, columns = x.shape
totals = np.zeros(columns, np.float32)
percent = np.zeros((rows, columns), np.float32)
kernels.percentages(x.ctypes, totals.ctypes, percent.ctypes, rows, columns)
np.save("percent.npy", percent)
