"""Puts every kernel through `crosskernel.bench` and `torch.allclose`, and writes a JSON file.

It runs in a process of its own, since Triton reads TRITON_INTERPRET as it is imported.
Usage: judge_all.py FOLDER [SHARE SHARES], where a share is every SHARES-th operation.
"""

import functools
import json
import sys
from pathlib import Path
from unittest.mock import patch

import activations
import norms
import products
import torch
from hurry import hurried
from registry import EVERY

import crosskernel
from crosskernel import kit

OPERATIONS = {
    "RMS norm": norms.RMS_NORM,
    "softmax": norms.SOFTMAX,
    "GELU": activations.GELU,
    "matmul": products.MATMUL,
    "attention": products.ATTENTION,
}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def in_its_types(kernel):
    @functools.wraps(kernel.function)
    def function(*arrays):
        if arrays[0].dtype not in kernel.dtypes:
            raise crosskernel.Unavailable("it is not planted in this type")
        return kernel.function(*arrays)

    return function


def roomy(shape, dtype, device=DEVICE):
    """All NaN, which is the most that `allclose` could hope for. An overrun harms nothing."""
    count = torch.Size(shape).numel()
    return torch.full((count + 4096,), torch.nan, dtype=dtype, device=device)[:count].view(shape)


def passes_allclose(operation, kernel, dtype):
    """The usual test: one call, against the reference in the same type."""
    torch.manual_seed(0)
    arrays = [
        roomy([x.numel()], dtype).as_strided(x.shape, x.stride()).copy_(x)
        for x in operation.inputs(dtype)
    ]
    activations.CALLS.clear()
    products.ANSWERS.clear()
    expected = operation.reference(*arrays)
    with patch.multiple(torch, empty=roomy, empty_like=lambda x: roomy(x.shape, x.dtype)):
        got = kernel.function(*arrays)
    return got.dtype == dtype and torch.allclose(got, expected, rtol=1e-2, atol=1e-2)


def verdicts(title, operation, folder):
    result = crosskernel.bench(
        {name: in_its_types(kernel) for name, kernel in operation.kernels.items()},
        reference=operation.reference,
        inputs=operation.inputs,
        over={"dtype": EVERY},
        report_dir=folder / title,
        quiet=True,
    )
    for row in result.rows:
        kernel, dtype = operation.kernels.get(row["variant"]), getattr(torch, row["dtype"])
        if kernel and dtype in kernel.dtypes:
            yield {
                "operation": title,
                "is_right": kernel.is_right,
                "allclose": passes_allclose(operation, kernel, dtype),
                **{key: row[key] for key in ("variant", "dtype", "outcome", "reason", "rank")},
                **{key: row[key] for key in ("error", "error_limit")},
            }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if DEVICE == "cpu":
        kit.mend_triton_interpreter()  # For `allclose`, as `bench` does for itself.
    share, shares = map(int, sys.argv[2:4] or (0, 1))
    operations = list(OPERATIONS.items())[share::shares]
    with (
        hurried(),
        # Drawing, the ceilings and the profiler judge nothing.
        patch("crosskernel.report.write_html"),
        patch("crosskernel.harness.planning.probe_machine._ceilings", return_value=None),
        patch("crosskernel.harness.measuring.profiling.trace", return_value=None),
        patch("crosskernel.harness.workers.runner.trace"),
    ):
        rows = [row for each in operations for row in verdicts(*each, folder)]
    (folder / f"verdicts-{share}.json").write_text(json.dumps(rows), encoding="utf-8")
