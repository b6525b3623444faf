"""What `make` installs. Scripts stand in for nvidia-smi and for other Pythons."""

import shutil
import subprocess
import sys

import pytest
from running import ROOT

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("make"), reason="needs Linux and make"
)
BANNER = "| NVIDIA-SMI 610.43.02    KMD Version: 610.43.02    CUDA UMD Version: 13.3 |"


@pytest.fixture
def make(tmp_path):
    """Runs `make setup` with these scripts as its only programs, besides the shell's basics."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("awk", "uname", "touch", "mkdir", "ln", "echo"):
        (programs / name).symlink_to(shutil.which(name))
    (tmp_path / "pyproject.toml").touch()

    def make(scripts, **environment):
        for name, text in scripts.items():
            (programs / name).write_text(f"#!/bin/sh\n{text}\n")
            (programs / name).chmod(0o755)
        command = [shutil.which("make"), "--silent", "-f", ROOT / "Makefile", "setup"]
        environment["PATH"] = str(programs)
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    return make


def python(minor):
    """It runs `-c` as that version, and its environment's pip only prints its arguments."""
    return f"""case $1 in
    -V) echo Python 3.{minor};;
    -c) exec {sys.executable} -ISc "import sys; sys.version_info = (3, {minor}, 0); $2";;
    -m) echo venv of 3.{minor}; mkdir -p .venv/bin; ln -s bin .venv/Scripts
        ln -s {shutil.which("echo")} .venv/bin/pip;;
    esac"""


@pytest.mark.parametrize(
    ("answer", "extras"),
    [
        ("610.43.02, 10.0", "dev,triton,peers,cuda13,nvrtc"),
        ("580.82.07, 7.5\n580.82.07, 7.5", "dev,triton,peers,cuda13,nvrtc"),
        ("580.82.07, 7.0", "dev,triton,peers,cuda12"),
        ("550.54.15, 8.9", "dev,triton,peers,cuda12"),
        ("NVIDIA-SMI has failed because it could not communicate", "dev,triton,nvrtc"),
    ],
)
def test_the_extras_suit_the_driver_and_the_card(make, answer, extras):
    smi = f'case $1 in --query-gpu=*) echo "{answer}";; *) echo "{BANNER}";; esac'
    assert f".[{extras}]" in make({"nvidia-smi": smi, "python3": python(12)})


@pytest.mark.parametrize(
    ("default", "others", "chosen"),
    [(14, [11, 13], 13), (6, [11], 11), (12, [13], 12), (14, [], 14)],
)
def test_it_takes_a_python_that_has_taichi_or_says_that_there_is_none(
    make, default, others, chosen
):
    said = make({"python3": python(default)} | {f"python3.{n}": python(n) for n in others})
    assert f"venv of 3.{chosen}\n" in said
    assert ("Python 3.14 cannot run Taichi" in said) == (chosen == 14)


@pytest.mark.parametrize(
    ("driver", "torch", "index", "extra"),
    [("581.15", "torch==2.13.0", "cu130", "cuda13"), ("566.36", "torch<2.11", "cu126", "cuda12")],
)
def test_on_windows_torch_comes_from_its_own_index(make, driver, torch, index, extra):
    said = make({"nvidia-smi": f"echo {driver}, 8.9", "python": python(12)}, OS="Windows_NT")
    assert f"{torch} --index-url=https://download.pytorch.org/whl/{index}\n" in said
    assert f".[dev,peers,{extra}]" in said
