"""First calls made side by side. Workers on the CPU stand in for those on a GPU."""

import shutil

import pytest
from running import PLANTED

from crosskernel.harness import session
from crosskernel.harness.options import make_options
from crosskernel.harness.workers.compiling import has_room
from crosskernel.harness.workers.worker import Worker
from crosskernel.model.problem import Buffer, Problem

# Its first call ends only once the other backend's has begun.
MEETS = """
import time
from pathlib import Path

def run(job):
    Path(__file__).with_suffix(".began").touch()
    while len(list(Path(__file__).parent.glob("*.began"))) < 2:
        time.sleep(0.01)
    return {"y": job.host_inputs["x"] * 1e-6}
"""
COUNTS_AND_HANGS = """
import time

def run(job):
    with open(__file__ + ".calls", "a") as calls:
        calls.write(".")
    time.sleep(600)
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr(session, "has_room", lambda *_: True)
    monkeypatch.setattr(Worker, "on_gpu", property(lambda worker: worker.is_open))

    def run(workload, **options):
        options = make_options(
            backend=["numpy,taichi"],
            size="tiny",
            peers=False,
            report_dir=tmp_path / "report",
            **options,
        )
        running = session.session_for([str(workload)], options, lambda text: None)
        try:
            running.run_all()
        finally:
            running.pool.close()
        return {(row.backend, row.variant): row for row in running.run.rows}

    return run


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "scaled"
    folder.mkdir()
    for name in ("workload.py", "numpy_raises.py"):
        shutil.copy(PLANTED / name, folder)
    for name in ("numpy_simple.py", "taichi_simple.py"):
        (folder / name).write_text(MEETS)
    return folder


def test_backends_make_their_first_calls_at_once(run, folder):
    rows = run(folder, variant=["simple"], timeout_s=20)
    assert [row.outcome for row in rows.values()] == ["ok", "ok"]


def test_the_compile_time_is_that_of_the_call_that_compiled(run):
    row = run("vecadd", variant=["simple"])["taichi", "simple"]
    assert (row.outcome, row.compile_cache) == ("ok", "cold")
    assert row.compile_s > 0.01


def test_a_fault_costs_only_its_own_row(run, folder):
    rows = run(folder, variant=["simple,raises"], timeout_s=20)
    assert rows["numpy", "simple"].outcome == rows["taichi", "simple"].outcome == "ok"
    assert rows["numpy", "raises"].outcome == "error"
    assert "cannot launch" in rows["numpy", "raises"].reason


def test_a_hang_is_waited_for_once(run, folder):
    (folder / "numpy_hangs.py").write_text(COUNTS_AND_HANGS)
    rows = run(folder, variant=["simple,hangs"], timeout_s=8)
    assert (rows["numpy", "hangs"].outcome, rows["numpy", "simple"].outcome) == ("timeout", "ok")
    assert (folder / "numpy_hangs.py.calls").read_text() == "."


@pytest.mark.parametrize(
    ("cores", "free_bytes", "expected"),
    [(8, 1 << 15, True), (7, 1 << 15, False), (8, (1 << 15) - 1, False), (8, None, False)],
)
def test_it_needs_spare_cores_and_memory(cores, free_bytes, expected):
    problem = Problem({}, {"y": Buffer((256,))}, None, "1 KiB")
    assert has_room(problem, cores, free_bytes) == expected
