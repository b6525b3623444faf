"""The wheel, and a backend from another package, each installed apart from this checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from running import ROOT, assert_refused, csv_rows

from crosskernel.record.store import load_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="written for Linux's layout")
SOURCES = ("crosskernel", "backends", "workloads", "tools", "reports", "examples")


def run(*command, cwd):
    hidden = ("PYTEST_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
    command = list(map(str, command))
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An environment that borrows this one's libraries, but not its crosskernel."""
    root = tmp_path_factory.mktemp("installed")
    source, prefix = root / "source", root / "environment"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    venv.create(prefix, symlinks=True)
    (site_of(prefix) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [prefix / "bin" / "python", "-m", "pip", "install", "--no-deps", "--no-index"]
    pip += ["--no-build-isolation", "--ignore-installed", "--no-compile"]
    result = run(*pip, source, source / "examples" / "crosskernel-numba", cwd=root)
    assert result.returncode == 0, result.stderr
    shutil.rmtree(source)
    return prefix


def site_of(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file(prefix):
    inside = {"crosskernel": "", "workloads": "workloads", "reports/recorded": "recorded"}
    wanted = {Path(to, path) for name, to in inside.items() for path in files_in(ROOT / name)}
    missing = wanted - files_in(site_of(prefix) / "crosskernel")
    assert missing <= {Path("recorded/README.md")}


def test_it_runs_beside_namesakes_and_writes_nothing_into_itself(prefix, tmp_path):
    for name in ("workloads/__init__.py", "reports/__init__.py", "harness.py", "backends.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    before = files_in(prefix)
    options = ["--size=tiny", "--case=photo", "--backend=numpy", "--no-peers"]
    result = run(prefix / "bin" / "crosskernel", "run", "kmeans", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert len(list(tmp_path.glob("results/*/report.html"))) == 1
    assert files_in(prefix) == before


def test_other_projects_tests_never_meet_it(prefix, tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n\ndef test_other():\n    assert 'crosskernel' not in sys.modules\n"
    )
    assert run(prefix / "bin" / "python", "-m", "pytest", cwd=tmp_path).returncode == 0


def test_a_backend_from_another_package_is_checked_timed_and_counted(prefix, tmp_path):
    pytest.importorskip("numba")
    options = [
        "--size=tiny",
        "--backend=numba",
        "--variant=tuned",
        "--no-peers",
        "--report-dir=out",
    ]
    command = [prefix / "bin" / "crosskernel", "run", "vecadd", "kmeans", "srad", *options]
    result = run(*command, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    rows = csv_rows(tmp_path / "out")
    assert {row["workload"] for row in rows} == {"vecadd", "kmeans", "srad"}
    assert all(row["outcome"] == "ok" and int(row["kernel_sloc"]) > 0 for row in rows)
    files = load_run(tmp_path / "out").implementations["kmeans/numba_tuned"].files
    assert files == ("kmeans/numba_tuned.py", "kmeans/lloyd.py")


def test_a_backend_that_fails_to_load_is_named(prefix, tmp_path):
    (tmp_path / "broken-1.dist-info").mkdir()
    (tmp_path / "broken-1.dist-info" / "METADATA").write_text("Name: broken\nVersion: 1\n")
    entry = "[crosskernel.backends]\nodd = nowhere:BACKEND\n"
    (tmp_path / "broken-1.dist-info" / "entry_points.txt").write_text(entry)
    result = run(prefix / "bin" / "python", "-m", "crosskernel", "list", cwd=tmp_path)
    assert_refused(result, '"odd"', "No module named 'nowhere'", "pip uninstall broken")
