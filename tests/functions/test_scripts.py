"""`bench` as its users meet it: in the examples, in a notebook and under pytest."""

import csv
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from crosskernel.devices.gpu import find_gpu

ROOT = Path(__file__).resolve().parents[2]
GPU = find_gpu() is not None
ON_GPU, INTERPRETED = ("ok", "ok") if GPU else ("unavailable", "checked")

CELL = """
import torch, triton, triton.language as tl
@triton.jit
def kernel(x, y, n):
    places = tl.arange(0, 64)
    tl.store(y + places, 2 * tl.load(x + places, mask=places < n), mask=places < n)
def double(x):
    kernel[(1,)](x, y := torch.empty_like(x), len(x))
    return y
"""
TESTS = """
import numpy as np, crosskernel
test_double = crosskernel.bench_test(
    {"right": lambda x: x + x, "wrong": lambda x: x * x},
    reference=lambda x: 2 * x, inputs=lambda n: np.random.rand(n), over={"n": [10, 20]},
)
"""


def python(folder, *arguments, interpret=not GPU):
    """What it printed, and its rows by function."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    folders = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": folders, "TRITON_INTERPRET": str(int(interpret))}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=inherited | variables | {"IPYTHONDIR": str(folder)},
        capture_output=True,
        text=True,
    )
    tables = list(folder.glob("results/*/results.csv"))
    assert len(tables) == 1, done.stdout + done.stderr
    return done.stdout, list(csv.DictReader(tables[0].read_text("utf-8").splitlines()))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "modules", "expected"),
    [
        ("rms_norm", "triton taichi", {"triton": INTERPRETED, "cuda": ON_GPU, "taichi": "ok"}),
        ("sparse_product", "triton numba", {"triton": INTERPRETED, "numba": "ok"}),
        ("saxpy_numba_cuda", "numba_cuda", {"numba": ON_GPU}),
        ("softmax_jax", "jax", {"jit": "ok", "eager": "ok"}),
    ],
)
def test_an_example_is_right(tmp_path, name, modules, expected):
    if missing := [module for module in modules.split() if not find_spec(module)]:
        pytest.skip(f"it needs {missing[0]}")
    _, rows = python(tmp_path, ROOT / "examples" / "bench" / f"{name}.py")
    found = {(row["variant"], row["outcome"]) for row in rows}
    assert found == {*expected.items(), ("reference", "ok")}
    assert all(row["second_input"] == "true" for row in rows if row["outcome"] != "unavailable")


@pytest.mark.skipif(not (find_spec("triton") and find_spec("IPython")), reason="needs IPython")
def test_a_triton_kernel_from_a_notebook_is_counted_and_says_what_to_set(tmp_path):
    call = """
import crosskernel
crosskernel.bench(double, reference=lambda x: 2 * x, inputs=lambda: torch.rand(50), check_only=True)
"""
    cells = (
        f"import IPython; list(map(IPython.InteractiveShell.instance().run_cell, {[CELL, call]}))"
    )
    _, (row, _) = python(tmp_path, "-c", cells, interpret=False)
    assert (row["backend"], row["kernel_sloc"], row["host_sloc"]) == ("triton", "4", "3")
    assert row["outcome"] == ("checked" if GPU else "unavailable")
    assert GPU or "set TRITON_INTERPRET=1" in row["reason"]


def test_bench_test_has_an_item_for_each_function_and_point(tmp_path):
    (tmp_path / "test_mine.py").write_text(TESTS)
    printed, rows = python(tmp_path, "-m", "pytest", "-k", "20", "--benchmark-json=times.json")
    assert "FAILED test_mine.py::test_double[n=20-wrong]" in printed
    assert "1 failed, 2 passed, 3 deselected" in printed and "Report: " in printed
    timed = json.loads((tmp_path / "times.json").read_text())["benchmarks"]
    medians = {one["extra_info"]["variant"]: one["stats"]["median"] for one in timed}
    totals = {row["variant"]: float(row["total_s"]) for row in rows if row["total_s"]}
    assert medians == pytest.approx(totals) and set(totals) == {"right", "reference"}
