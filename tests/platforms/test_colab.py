"""The Colab notebook's cells, run by IPython in an environment that lacks crosskernel."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest
from running import ROOT

import crosskernel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Colab is Linux")
SOURCES = ("crosskernel", "backends", "workloads", "tools", "reports")
# Colab's uploads and downloads, and a user who fills in the notebook's form.
RUNS_THE_CELLS = """
import json, os, shutil, sys
from types import SimpleNamespace
from IPython.core.interactiveshell import InteractiveShell

notebook, archive, downloads = sys.argv[1:]
files = SimpleNamespace(
    upload=lambda: {os.path.basename(shutil.copy(archive, ".")): b""},
    download=lambda path: shutil.copy(path, downloads),
)
sys.modules["google.colab"] = SimpleNamespace(files=files)
shell = InteractiveShell.instance()
for cell in json.load(open(notebook, encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        ran = shell.run_cell("".join(cell["source"]))
        ran.raise_error()
    if cell["id"] == "choices":
        shell.user_ns.update(workload="vecadd", backends="numpy", size="tiny")
    if cell["id"] == "run":
        assert "<iframe" in ran.result._repr_html_()
assert shell.user_ns["crosskernel"].__file__.startswith(sys.prefix)
"""


def test_the_notebook_goes_from_a_zip_file_to_a_record(tmp_path):
    pytest.importorskip("IPython")
    archive = tmp_path / "crosskernel (1).zip"  # As Colab names a second upload.
    content, prefix = tmp_path / "content", tmp_path / "environment"
    with zipfile.ZipFile(archive, "w") as packed:
        paths = [path for name in SOURCES for path in (ROOT / name).rglob("*")]
        for path in (*paths, ROOT / "pyproject.toml", ROOT / "README.md", ROOT / "LICENSE"):
            if "__pycache__" not in path.parts:
                packed.write(path, path.relative_to(ROOT))
    content.mkdir()
    venv.create(prefix, symlinks=True)
    site = next(prefix.glob("lib/*/site-packages"))
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    hidden = ("PYTEST_", "PYTHONPATH")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
    environment |= dict.fromkeys(("PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_IGNORE_INSTALLED"), "1")
    # pip reads these two backwards: 0 means no isolation, and no compiling.
    environment |= dict.fromkeys(("PIP_NO_BUILD_ISOLATION", "PIP_NO_COMPILE"), "0")
    environment["IPYTHONDIR"] = str(tmp_path / "ipython")
    arguments = ROOT / "examples" / "colab.ipynb", archive, tmp_path
    command = [prefix / "bin" / "python", "-c", RUNS_THE_CELLS, *arguments]
    result = subprocess.run(command, cwd=content, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    with zipfile.ZipFile(tmp_path / "vecadd-run.zip") as downloaded:
        assert set(downloaded.namelist()) == {"run.json", "results.csv", "report.html"}
        downloaded.extractall(tmp_path / "run")
    rows = crosskernel.load(tmp_path / "run").rows
    assert {row["outcome"] for row in rows if row["backend"] == "numpy"} == {"ok"}
