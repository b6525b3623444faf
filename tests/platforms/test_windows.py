"""What Wine cannot show, since it has no GPU. `.ci/windows` runs the rest."""

import tomllib
from types import SimpleNamespace

import pynvml
import pytest
from packaging.requirements import Requirement
from running import ROOT

from crosskernel.devices import remedies, telemetry


@pytest.mark.parametrize(("extra", "index"), [("cuda12", "cu126"), ("cuda13", "cu130")])
def test_the_gpu_install_has_torch_for_cuda_and_nvrtc(monkeypatch, extra, index):
    monkeypatch.setattr(remedies, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(remedies, "find_gpu", lambda: True)
    monkeypatch.setattr(remedies, "cuda_extra", lambda: extra)
    monkeypatch.setattr(remedies, "find_spec", lambda name: None)
    first, second = remedies.install(extra).split("; ")
    assert first.endswith(f"/whl/{index}") and f"[{extra}]" in second

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (ctk,) = (r for r in map(Requirement, project["optional-dependencies"][extra]) if r.extras)
    assert ctk.extras == {"ctk"}
    assert [ctk.marker.evaluate({"sys_platform": s}) for s in ("win32", "linux")] == [True, False]


def test_desktop_programs_are_not_other_processes_on_the_gpu(monkeypatch):
    listed = {
        pynvml.nvmlDeviceGetComputeRunningProcesses: [1, 2, 3, 50],
        pynvml.nvmlDeviceGetGraphicsRunningProcesses: [1, 2, 3, 4],
    }
    monkeypatch.setattr(
        telemetry, "_read_own", lambda query: [SimpleNamespace(pid=pid) for pid in listed[query]]
    )
    assert telemetry.process_count() == 1
