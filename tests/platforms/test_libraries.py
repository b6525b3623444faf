"""Libraries that are installed and still cannot work here, or not as they were measured."""

import os
import platform
import subprocess
import sys
import tomllib
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
from running import ROOT

from backends.taichi import loading
from crosskernel.cli.doctor import _diagnose
from crosskernel.harness.options import make_options
from crosskernel.harness.planning import probe_machine
from crosskernel.harness.session import session_for
from crosskernel.harness.workers.messages import Target
from crosskernel.harness.workers.worker import InProcess
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.system.errors import Unavailable

NOT_INSTALLED = "ModuleNotFoundError(name='taichi')"


@pytest.mark.parametrize(
    ("error", "minor", "machine", "remedy"),
    [
        ("ImportError('libX11.so.6: cannot open shared object file')", 12, "x86_64", "libx11-6"),
        ('ImportError("libc.so.6: version `GLIBC_2.33\' not found")', 12, "x86_64", "glibc 2.34"),
        (NOT_INSTALLED, 14, "x86_64", "use Python 3.11 to 3.13"),
        (NOT_INSTALLED, 12, "aarch64", "no other wheels"),
        (NOT_INSTALLED, 12, "x86_64", "pip install taichi"),
    ],
)
def test_taichis_remedy_fits_the_cause(tmp_path, monkeypatch, error, minor, machine, remedy):
    (tmp_path / "taichi.py").write_text(f"raise {error}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "taichi", raising=False)
    monkeypatch.setattr(loading, "sys", SimpleNamespace(platform="linux", version_info=(3, minor)))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(Unavailable) as raised:
        loading.import_taichi()
    assert remedy in raised.value.remedy


def test_the_taichi_that_is_installed_is_the_one_that_the_launcher_knows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert any(one.startswith(f"taichi=={loading.VERSION};") for one in project["dependencies"])
    known = tuple(map(int, loading.VERSION.split(".")))
    assert f"_KNOWN_VERSION = {known}\n" in (ROOT / "crosskernel/launchers/taichi.py").read_text()


def test_a_row_warns_if_its_launcher_is_off(tmp_path, monkeypatch):
    """NumPy stands in for a backend whose library is newer than its launcher."""
    backends = find_backends()
    monkeypatch.setitem(
        backends, "numpy", replace(backends["numpy"], launcher_needs=("numpy", "1"))
    )
    monkeypatch.setattr(probe_machine, "_ceilings", lambda worker, say: None)
    folder = tmp_path / "scaled"
    folder.mkdir()
    for name in ("workload.py", "numpy_simple.py"):
        (folder / name).write_text((ROOT / "tests/harness/planted/scaled" / name).read_text())
    simple = (folder / "numpy_simple.py").read_text()
    (folder / "numpy_tuned.py").write_text(f"{simple}\nTaichiLauncher = None\n")
    options = make_options(
        backend=["numpy"], size="tiny", in_process=True, report_dir=tmp_path / "report"
    )
    session = session_for([str(folder)], options, lambda text: None)
    try:
        session.run_all()
    finally:
        session.pool.close()
    warned = {row.variant: "launcher is off" in str(row.warnings) for row in session.run.rows}
    assert warned == {"simple": False, "tuned": True}


def test_doctor_launches_a_kernel():
    def fails(source, target):
        raise RuntimeError("no launch")

    backend = replace(find_backends()["numpy"], first_kernel=fails)
    worker = InProcess(Target("numpy", own_backend=backend), 1, None, cold_caches=False)
    assert _diagnose(backend, worker)[0] == "fails to start: RuntimeError: no launch"
    worker.close()


# Triton's real build, on a machine where only the GPU is pretended.
BUILDS_TRITONS_DRIVER = """
import os, sysconfig
from triton.backends.nvidia.driver import CudaDriver
from backends.triton import _build_driver
from crosskernel.kit import Unavailable

def remedy():
    try:
        _build_driver()
    except Unavailable as missing:
        return missing.remedy

CudaDriver.is_active = staticmethod(lambda: True)
path, os.environ["PATH"] = os.environ["PATH"], ""
print(remedy())
os.environ["PATH"] = path
sysconfig.get_paths = lambda scheme: {"include": os.environ["TRITON_CACHE_DIR"]}
print(remedy())
"""


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_triton_without_a_compiler_or_python_h_is_unavailable(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "CC"}
    environment |= dict.fromkeys(("TRITON_CACHE_DIR", "TRITON_LIBCUDA_PATH"), str(tmp_path))
    environment["TRITON_DEFAULT_BACKEND"] = "nvidia"
    command = [sys.executable, "-c", BUILDS_TRITONS_DRIVER]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.stdout.count("sudo apt install gcc python3.") == 2, result.stderr
    assert "Python.h" in result.stderr
