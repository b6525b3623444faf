"""The wheel, and a backend from another package, each installed apart from this checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from running import RELEASE, ROOT, assert_refused, csv_rows

from crosskernel.record.store import load_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="written for Linux's layout")
SOURCES = ("crosskernel", "backends", "workloads", "tools", "reports")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def run(*command, cwd):
    hidden = ("PYTEST_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
    command = list(map(str, command))
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def succeed(*command, cwd):
    result = run(*command, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr


def copy_of_the_checkout(source):
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "harness.py", ".gitignore"):
        shutil.copy(ROOT / name, source)
    return source


def install(prefix, *packages):
    """Into an environment that borrows this one's libraries, but not its crosskernel."""
    venv.create(prefix, symlinks=True)
    (site_of(prefix) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [prefix / "bin" / "python", "-m", "pip", "install", *OFFLINE]
    succeed(*pip, "--ignore-installed", "--no-compile", *packages, cwd=prefix)
    return prefix


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_of_the_checkout(tmp_path_factory.mktemp("source"))
    folder = tmp_path_factory.mktemp("wheel")
    succeed(sys.executable, "-m", "pip", "wheel", *OFFLINE, source, cwd=folder)
    shutil.rmtree(source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, wheel):
    return install(tmp_path_factory.mktemp("from-wheel"), wheel)


@pytest.fixture
def prefix_from_git(tmp_path_factory):
    source = copy_of_the_checkout(tmp_path_factory.mktemp("repository"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        succeed(*git, *words, cwd=source)
    prefix = install(tmp_path_factory.mktemp("from-git"), f"git+{source.as_uri()}")
    shutil.rmtree(source)
    return prefix


def site_of(prefix):
    return next(prefix.glob("lib/python*/site-packages"))


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file(prefix):
    inside = {"crosskernel": "", "backends": "backends", "workloads": "workloads"}
    inside |= {"tools/generators": "generators", "reports/recorded": "recorded"}
    wanted = {Path(to, path) for name, to in inside.items() for path in files_in(ROOT / name)}
    missing = wanted - files_in(site_of(prefix) / "crosskernel")
    assert missing <= {Path("recorded/README.md")}


@pytest.mark.parametrize(
    ("installed", "backends"),
    [
        ("prefix", ["numpy"]),
        pytest.param("prefix_from_git", ["taichi", "numpy"], marks=pytest.mark.slow),
    ],
    ids=["wheel", "git"],
)
def test_it_runs_beside_namesakes_and_writes_nothing_into_itself(
    request, installed, backends, tmp_path
):
    prefix = request.getfixturevalue(installed)
    packages = ("workloads", "reports", "backends", "backends/numpy", "tools")
    for name in ("harness.py", *(f"{package}/__init__.py" for package in packages)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    before = files_in(prefix)
    options = ["--size=tiny", "--case=photo", f"--backend={','.join(backends)}", "--no-peers"]
    # The script keeps the current folder off the import path, and `-m` puts it first.
    for start in (["crosskernel"], ["python", "-m", "crosskernel"]):
        succeed(prefix / "bin" / start[0], *start[1:], "run", "kmeans", *options, cwd=tmp_path)
    reports = list(tmp_path.glob("results/*/report.html"))
    assert len(reports) == 2
    for report in reports:
        timed = {row["backend"] for row in csv_rows(report.parent) if row["outcome"] == "ok"}
        assert timed == set(backends)
    assert files_in(prefix) == before


def test_other_projects_tests_never_meet_it(prefix, tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n\ndef test_other():\n    assert 'crosskernel' not in sys.modules\n"
    )
    assert run(prefix / "bin" / "python", "-m", "pytest", cwd=tmp_path).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "examples",
    [RELEASE, ROOT / "examples"],
    ids=lambda p: p.name,
)
def test_a_backend_from_another_package_is_checked_timed_and_counted(wheel, examples, tmp_path):
    pytest.importorskip("numba")
    package = shutil.copytree(examples / "crosskernel-numba", tmp_path / "package")
    prefix = install(tmp_path / "environment", wheel, package)
    shutil.rmtree(package)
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
