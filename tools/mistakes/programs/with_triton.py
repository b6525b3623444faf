"""Each element as a percentage of its column's total, in Triton. A program owns a row."""

import numpy as np
import torch
import triton
import triton.language as tl


@triton.jit
def add_up(x, totals, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    i, inside = tl.program_id(0) * columns + column, column < columns
    tl.atomic_add(totals + column, tl.load(x + i, inside), inside)


@triton.jit
def divide(x, totals, percent, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    i, inside = tl.program_id(0) * columns + column, column < columns
    total = tl.load(totals + column, inside)
    tl.store(percent + i, 100.0 * tl.load(x + i, inside) / total, inside)


device = "cuda"
x = torch.from_numpy(np.load("matrix.npy").astype(np.float32)).to(device)
rows, columns = x.shape
totals = torch.zeros(columns, device=device)
percent = torch.zeros((rows, columns), device=device)
block = triton.next_power_of_2(columns)
add_up[(rows,)](x, totals, columns, BLOCK=block)
divide[(rows,)](x, totals, percent, columns, BLOCK=block)
np.save("percent.npy", percent.cpu().numpy())
