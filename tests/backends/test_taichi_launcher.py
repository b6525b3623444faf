import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("launched.py")


@pytest.mark.skipif(not all(map(find_spec, ("taichi", "torch"))), reason="needs Taichi and torch")
def test_the_launcher_gives_what_taichis_own_call_gives():
    result = subprocess.run(
        [sys.executable, SCRIPT], capture_output=True, text=True, timeout=300, check=False
    )
    assert result.returncode == 0, result.stderr[-3000:]
    assert result.stdout.count("check_") == SCRIPT.read_text().count("\ndef check_")
