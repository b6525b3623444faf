"""The main job, `solve`, `bench` and `report`, in a checkout. `.ci/windows` runs it under Wine."""

import io
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from subprocess import PIPE, run

import numpy as np

import crosskernel
from crosskernel.cli import app


def command(*words):
    with redirect_stdout(io.StringIO()) as printed:
        assert not app(list(words), standalone_mode=False), words
    return printed.getvalue()


def outcomes(result):
    return {(row["backend"], row["variant"]): row["outcome"] for row in result.rows}


def main_job():
    options = ["--size=tiny", "--case=rodinia", "--backend=taichi,numpy", "--variant=simple"]
    options += ["--no-peers", "--report-dir=main job"]
    pytest = [sys.executable, "-m", "pytest", "--benchmark-only", "workloads/kmeans"]
    done = run([*pytest, *options], stdout=PIPE, check=False)
    sys.stdout.buffer.write(done.stdout)
    assert done.returncode == 0
    assert (
        b"\nEvery ranked row passed its check" in done.stdout
    )  # It is legible in a legacy code page.
    found = outcomes(crosskernel.load("main job"))
    assert found == {("taichi", "simple"): "ok", ("numpy", "simple"): "ok"}, found


def solve():
    Path("données.csv").write_bytes(b"x,y\r\n0,0\r\n10,10\r\n0,2\r\n10,12\r\n")
    printed = command("solve", "kmeans", "données.csv", "--set=k=2", "--json", "--output=out.csv")
    assert json.loads(printed)["centres"] == [[0, 1], [10, 11]], printed
    assert len(Path("out.csv").read_bytes().splitlines()) == 5


def bench():
    result = crosskernel.bench(
        {"right": lambda x: x + x, "wrong": lambda x: x * x},
        reference=lambda x: 2 * x,
        inputs=lambda: np.random.rand(1000).astype(np.float32),
        quiet=True,
    )
    found = outcomes(result)
    assert (found["numpy", "right"], found["numpy", "wrong"]) == ("ok", "wrong"), found


def report():
    command("report", "main job", "--no-recorded", "--format=markdown", "--output=report")
    assert "Taichi simple" in Path("report/report.md").read_text("utf-8")


if __name__ == "__main__":
    assert sys.platform == "win32"
    for step in (main_job, solve, bench, report):
        step()
        print(f"On Windows, {step.__name__} passed", flush=True)
