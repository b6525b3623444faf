"""At `bench`'s default settings, no planted bug is ranked and no right kernel is refused."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from running import ROOT, TIMEOUT_S

from crosskernel.devices.gpu import find_gpu

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed"),
]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """One for each kernel in each of its types."""
    folder, script = tmp_path_factory.mktemp("verdicts"), Path(__file__).with_name("judge_all.py")
    folders = [str(ROOT), str(ROOT / "tests"), os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        "TRITON_INTERPRET": "0" if find_gpu() else "1",
        "PYTHONPATH": os.pathsep.join(filter(None, folders)),
    }
    shares = 5 if find_gpu() else 1  # There, Triton compiles each kernel, and rows take longer.

    def judge(share):
        command = [sys.executable, script, folder, str(share), str(shares)]
        subprocess.run(command, env=environment, timeout=TIMEOUT_S, check=True)
        return json.loads((folder / f"verdicts-{share}.json").read_text("utf-8"))

    with ThreadPoolExecutor(shares) as pool:
        return [row for found in pool.map(judge, range(shares)) for row in found]


def kernels(rows):
    return {(row["operation"], row["variant"]) for row in rows}


def test_every_bug_is_wrong(rows):
    bugs = [row for row in rows if not row["is_right"]]
    assert len(kernels(bugs)) >= 30
    assert [row for row in bugs if row["outcome"] != "wrong" or row["rank"]] == []


def test_no_right_kernel_is_refused(rows):
    right = [row for row in rows if row["is_right"]]
    assert len(kernels(right)) >= 15
    accepted = ("ok",) if find_gpu() else ("ok", "checked")  # Triton's are then interpreted.
    assert [row for row in right if row["outcome"] not in accepted] == []


def test_each_operation_has_both_kinds_in_each_type(rows):
    assert len({(row["operation"], row["dtype"], row["is_right"]) for row in rows}) == 5 * 4 * 2


@pytest.mark.skipif(bool(find_gpu()), reason="the page gives the CPU's counts")
def test_the_page_gives_these_counts(rows):
    page = (ROOT / "docs" / "checks.md").read_text("utf-8")
    for title, is_right in (("Planted bugs", False), ("Right kernels", True)):
        own = [row for row in rows if row["is_right"] == is_right]
        passed = [row for row in own if row["outcome"] in ("ok", "checked")]
        close = [row for row in own if row["allclose"]]
        cells = (f"{len(kernels(some))} ({len(some)})" for some in (own, passed, close))
        assert f"| {title} | {' | '.join(cells)} |" in page
