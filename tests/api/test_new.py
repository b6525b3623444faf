"""A workload of one's own, from `crosskernel new` to a report, as the manual describes it."""

import re

import pytest
from running import ROOT, assert_refused, benchmark, crosskernel, csv_rows
from support import assert_right

from crosskernel.cli.new import PATTERNS, new
from crosskernel.devices.gpu import CARDS
from crosskernel.harness.workers.fitting import MemoryLimit
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.loader import load_workload
from crosskernel.record.effort import count_sloc
from crosskernel.system.errors import Unavailable

BACKENDS = ("cuda", "triton", "taichi", "openmp", "numpy")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("made")
    for name in (*PATTERNS, "softmax"):
        new(root / name, name if name in PATTERNS else "map")
    page = (ROOT / "docs" / "own-workload.md").read_text("utf-8")
    edits = re.findall(r"```diff\n--- (\S+)\n(.*?)```", page, re.DOTALL)
    assert len(edits) >= 6
    for file, edit in edits:
        lines, path = edit.splitlines(keepends=True), root / "softmax" / file
        old, now = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
        assert old in path.read_text("utf-8"), file
        path.write_text(path.read_text("utf-8").replace(old, now), "utf-8")
    return root


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", [*PATTERNS, "softmax"])
def test_it_passes_in_every_backend(made, compute, name, backend):
    workload = load_workload(made / name)
    assert workload.info().title == name
    problem = workload.make(workload.cases["normal"], "tiny", {})
    assert workload.implementations([backend])
    for one in workload.implementations([backend]):
        for memory_limit in [MemoryLimit(), *[MemoryLimit(stream=True)] * bool(workload.rows)]:
            assert_right(
                workload, problem, compute(workload, one, problem, memory_limit=memory_limit)
            )


@pytest.mark.parametrize("shape", [(1, 1), (5, 2), (2, 4099)])
@pytest.mark.parametrize("name", PATTERNS)
def test_its_c_takes_thin_and_wide_matrices(made, compute, name, shape):
    workload = load_workload(made / name)
    case = workload.cases["normal"]
    extents = dict(zip(workload.extents(case, "tiny"), shape, strict=True))
    problem, (one,) = workload.make(case, "tiny", extents), workload.implementations(["openmp"])
    assert_right(workload, problem, compute(workload, one, problem))


@pytest.mark.parametrize("name", [*PATTERNS, "softmax"])
def test_it_compiles_for_a_gpu(made, pool, name):
    workload = load_workload(made / name)
    problem = workload.make(workload.cases["normal"], "small", {})
    for one in workload.implementations([b for b in BACKENDS if find_backends()[b].open_compiler]):
        try:
            pool.compile(workload, one, problem, CARDS["RTX 4060"])
        except Unavailable as missing:
            pytest.skip(str(missing))


def test_the_softmax_is_one_and_its_definition_is_short(made):
    workload = load_workload(made / "softmax")
    problem = workload.make(workload.cases["normal"], "tiny", {})
    assert workload.oracle(problem)["y"].sum(axis=1) == pytest.approx(1)
    files = ("workload.py", "conftest.py", "test_softmax.py")
    assert sum(count_sloc(f, (made / "softmax" / f).read_text("utf-8")) for f in files) < 60


@pytest.fixture
def mine(tmp_path):
    """One backend and an oracle."""
    result = crosskernel("new", "deep/my-kernel", cwd=tmp_path)
    assert "crosskernel run ./deep/my-kernel" in result.stdout.replace("\\", "/")
    folder = tmp_path / "deep" / "my-kernel"
    for path in folder.iterdir():
        if path.name.startswith(("cuda", "triton", "taichi", "openmp", "numpy_tuned")):
            path.unlink()
    return folder


def edit(path, old, now):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, now), "utf-8")


def test_pytest_runs_it_from_anywhere_and_says_where_it_is_wrong(mine, tmp_path):
    result = benchmark("--size=tiny", "--report-dir=right", target=mine, cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    # With no tuned file there is one row, which is serial and must not claim more threads.
    assert [(r["outcome"], r["threads"]) for r in csv_rows(tmp_path / "right")] == [("ok", "1")]
    edit(mine / "numpy_simple.py", "np.exp(-x))", "np.exp(-x))\n    y[2, 5] = 7")
    result = crosskernel("run", mine, "--size=tiny", "--variant=simple", cwd=tmp_path)
    assert result.returncode == 1
    assert re.search(r"y\[2, 5\] is 7, expected 0\.\d+ \(1 of 3,913 are off\)", result.stderr)


@pytest.mark.parametrize(
    ("old", "now", "words"),
    [
        ("import numpy as np", "import nunpy as np", "workload.py line 6 fails to import"),
        ("def oracle(", "def orcale(", 'does not define "oracle" (is "orcale" misnamed?)'),
        ("def oracle(problem: kit.Problem) -> kit.Arrays:", "def oracle(problem)", "SyntaxError"),
        ("np.exp(-x)", "np.exp(-z)", "NameError: name 'z'"),
        ('return kit.close("y"', 'kit.close("y"', '"check" returns nothing'),
        ('"tiny": (13, 301), ', "", 'has no size "tiny"'),
    ],
)
def test_a_fault_in_the_definition_names_its_file_and_cause(mine, old, now, words):
    edit(mine / "workload.py", old, now)
    assert_refused(crosskernel("run", mine, "--size=tiny", cwd=mine.parent), "workload.py", words)


@pytest.mark.parametrize(
    ("old", "now", "words"),
    [
        ("def run(", "def rnu(", 'numpy_simple.py does not define "run" (is "rnu" misnamed?)'),
        ("job.arrays.y", "job.arrays.z", "numpy_simple.py line 13: AttributeError"),
    ],
)
def test_a_fault_in_an_implementation_costs_its_row(mine, old, now, words):
    edit(mine / "numpy_simple.py", old, now)
    result = crosskernel("run", mine, "--size=tiny", "--variant=simple", cwd=mine.parent)
    assert result.returncode == 1 and words in result.stderr


def test_new_overwrites_nothing(mine):
    before = {path: path.read_bytes() for path in mine.iterdir()}
    assert_refused(crosskernel("new", mine), "already exists")
    assert_refused(crosskernel("new", mine.parent / 'a"b'), "cannot name a workload")
    assert_refused(crosskernel("new", mine.parent / "c", "--pattern=scan"), "map, stencil")
    assert {path: path.read_bytes() for path in mine.iterdir()} == before
    assert list(mine.parent.iterdir()) == [mine]
