"""One real pytest run over a workload whose variants are bugs."""

import json
import socket
from types import SimpleNamespace

import pytest
from running import ROOT, benchmark, csv_rows
from support import needs_gpu

from crosskernel.record.store import load_run

BUGS = "accumulates,crashes,greedy,hangs,idle,lastrow,once,raises,scribbles,zeros"


def run_planted(folder, *args):
    result = benchmark(f"--report-dir={folder}", f"--benchmark-json={folder}/bench.json", *args)
    run = load_run(folder)
    return SimpleNamespace(
        result=result,
        folder=folder,
        run=run,
        rows={row.variant: row for row in run.rows},
        entries=json.loads((folder / "bench.json").read_text())["benchmarks"],
    )


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return run_planted(
        tmp_path_factory.mktemp("planted"),
        "--backend=numpy",
        f"--variant=simple,{BUGS},zlast",
        "--worker-timeout=10",
    )


@pytest.mark.parametrize(
    ("variant", "outcome", "cause"),
    [
        ("zeros", "wrong", "y[0, 0] is 0, expected 3e-06 (3 of 3 are off)"),
        ("idle", "wrong", "is nan"),
        ("lastrow", "wrong", "y[2, 0] is nan, expected 2e-06 (1 of 3 are off)"),
        ("accumulates", "wrong", "in call 2, "),
        ("once", "wrong", "in call 2, "),
        ("scribbles", "wrong", "changed its input x"),
        ("raises", "error", "RuntimeError: cannot launch numpy_raises.py"),
        ("crashes", "error", "its process died"),
        ("hangs", "timeout", "10 s"),
        ("greedy", "unavailable", "needs 32.0 TiB of host memory, and "),
    ],
)
def test_a_bug_costs_its_row_with_the_cause(planted, variant, outcome, cause):
    row = planted.rows[variant]
    assert (row.outcome, row.total) == (outcome, None)
    assert cause in row.reason
    (line,) = (line for line in csv_rows(planted.folder) if line["variant"] == variant)
    assert line["rank"] == line["speedup"] == line["total_s"] == ""


def test_the_rows_before_and_after_the_bugs_stand(planted):
    variants = [row.variant for row in planted.run.rows if row.backend == "numpy"]
    assert (variants[0], variants[-1]) == ("simple", "zlast")
    assert planted.rows["simple"].outcome == planted.rows["zlast"].outcome == "ok"
    assert planted.run.complete
    assert planted.result.returncode == 1


def test_pytest_benchmark_gets_the_totals_of_the_right_rows_only(planted):
    entries = {entry["extra_info"]["variant"]: entry for entry in planted.entries}
    assert set(entries) == {"simple", "zlast", "sloppy"}
    for variant, entry in entries.items():
        total = planted.rows[variant].total
        assert entry["stats"]["data"] == pytest.approx(total.samples_s, rel=1e-6)
        assert entry["stats"]["median"] == pytest.approx(total.median_s, rel=1e-6)
    assert entries["sloppy"]["group"] != entries["simple"]["group"]


def test_a_peer_is_shown_with_its_own_error(planted):
    sloppy = planted.rows["sloppy"]
    assert (sloppy.outcome, sloppy.check.passed, sloppy.check.mismatches) == ("ok", False, 3)
    assert "tensor cores" in sloppy.notes[0]
    assert planted.rows["broken"].outcome == "error"
    assert planted.rows["absent"].outcome == "unavailable"
    assert "pip install" in planted.rows["absent"].remedy


def test_nothing_written_names_the_machine_or_its_folders(planted):
    for name in ("run.json", "results.csv", "report.html"):
        text = (planted.folder / name).read_text(encoding="utf-8")
        assert str(ROOT) not in text
        assert str(planted.folder) not in text
    machine = json.loads((planted.folder / "bench.json").read_text())["machine_info"]
    assert socket.gethostname() not in machine.values()


@pytest.fixture(scope="module")
def planted_cuda(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted_cuda")
    variants = "simple,astray,background,mistyped,oversized,writesnothing,overruns"
    planted = run_planted(folder, "--backend=cuda,numpy", f"--variant={variants}", "--no-peers")
    planted.rows = {row.variant: row for row in planted.run.rows if row.backend == "cuda"}
    if planted.rows["simple"].outcome == "unavailable":
        pytest.skip(planted.rows["simple"].reason)
    return planted


def test_a_launch_that_cannot_work_is_an_error_with_or_without_a_gpu(planted_cuda):
    rows = planted_cuda.rows
    assert rows["oversized"].outcome == rows["mistyped"].outcome == "error"
    assert '"int count" was given 3.0' in rows["mistyped"].reason
    assert rows["simple"].outcome == ("ok" if planted_cuda.run.machine.gpu else "compiled")


@needs_gpu
def test_on_a_gpu_faults_and_leftovers_are_caught(planted_cuda):
    rows = planted_cuda.rows
    assert rows["astray"].outcome == "error"
    assert rows["writesnothing"].outcome == rows["overruns"].outcome == "wrong"


@needs_gpu
def test_work_left_running_on_another_stream_is_timed(planted_cuda):
    row = planted_cuda.rows["background"]
    assert row.outcome == "ok"
    assert min(row.total.samples_s) > 0.029 < min(row.compute.samples_s)
