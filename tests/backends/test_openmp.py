"""What holds for every workload's OpenMP variants, whichever compiler builds them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import crosskernel, csv_rows
from support import assert_answers, reference_answers

from crosskernel.cli.new import new
from crosskernel.harness.workers.messages import Target
from crosskernel.harness.workers.pool import Pool
from crosskernel.launchers.c_compiler import CACHE_VARIABLE
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.system.errors import Unavailable

pytestmark = pytest.mark.slow

VARIANTS = [
    (name, one) for name in built_in() for one in find_workload(name).implementations(["openmp"])
]


@pytest.fixture(autouse=True)
def own_builds(tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")  # Threads may outnumber the cores.


@pytest.fixture
def mine(tmp_path):
    new(tmp_path / "mine", "map")
    for path in (tmp_path / "mine").glob("*_simple.*"):
        if not path.name.startswith(("openmp", "numpy")):
            path.unlink()
    return tmp_path / "mine"


def edit(path, old, now):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, now), "utf-8")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_reference_answers_hold_on_one_thread_and_several(compiler, data_dir, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    entries = reference_answers(data_dir)
    runs = [(name, one, e) for name, one in VARIANTS for e in entries if e["workload"] == name]
    assert runs
    for threads in (1, 5):
        with Pool(threads=threads, cold_caches=False) as pool:
            try:
                assert compiler in pool.worker(Target("openmp")).opened().versions
            except Unavailable as missing:
                pytest.skip(str(missing))
            for name, one, entry in runs:
                print(one.key, "on", threads, "threads")
                assert_answers(pool.compute, data_dir, find_workload(name), one, entry)


def sanitize(*workloads):
    if sys.platform != "linux" or not shutil.which("gcc"):
        pytest.skip("the sanitizers need gcc on Linux")
    # Python is not built with the sanitizer, so its library is loaded first, and with it C++'s,
    # whose exceptions it intercepts.
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so.6")
    ]
    if not all(map(os.path.isabs, libraries)):
        pytest.skip("gcc's address sanitizer is not installed")
    environment = {
        "CC": "gcc",
        "CFLAGS": "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all",
        "LD_PRELOAD": " ".join(libraries),
        "ASAN_OPTIONS": "detect_leaks=0",
        "OPENBLAS_NUM_THREADS": "1",
    }
    return subprocess.run(
        [sys.executable, Path(__file__).with_name("sanitized_c.py"), *workloads],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )


def test_the_sanitizers_find_nothing():
    result = sanitize(*dict(VARIANTS))
    assert result.returncode == 0, result.stdout[-300:] + result.stderr[:5000]
    assert all(f"{one.key}: " in result.stdout for _, one in VARIANTS)


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ("volatile float stray = x[columns];", "heap-buffer-overflow"),
        ("volatile int stray = columns * 1000000000;", "signed integer overflow"),
    ],
)
def test_the_sanitizers_find_a_planted_fault(mine, fault, report):
    edit(mine / "openmp_simple.c", "    for (int j", f"    {fault}\n    for (int j")
    result = sanitize(mine)
    assert result.returncode and report in result.stderr


def outcomes(mine):
    options = ["--size=tiny", "--variant=simple", "--check-only", "--report-dir=out"]
    result = crosskernel("run", mine, *options, cwd=mine.parent)
    return result, {row["backend"]: row["outcome"] for row in csv_rows(mine.parent / "out")}


@pytest.mark.parametrize(("typo", "name"), [("expf(-zed[j])", "zed"), ("epxf(-x[j])", "epxf")])
def test_a_compile_error_shows_the_compilers_line_and_costs_only_its_row(mine, typo, name):
    edit(mine / "openmp_simple.c", "expf(-x[j])", typo)
    result, found = outcomes(mine)
    if found["openmp"] == "unavailable":
        pytest.skip("there is no C compiler")
    assert result.returncode == 1 and found == {"openmp": "error", "numpy": "checked"}
    assert re.search(rf"openmp_simple\.c:9:\d+: error: .*{name}", result.stderr)


def test_with_no_compiler_the_rest_still_runs(mine, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    result, found = outcomes(mine)
    assert result.returncode == 0 and found == {"openmp": "unavailable", "numpy": "checked"}
    assert "no C compiler was found (no-such-compiler)" in result.stderr
    assert re.search(r"To run OpenMP simple:\s+.*(install|gcc|apk add)", result.stdout)
