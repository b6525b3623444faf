"""Ranks on this machine, over gloo on loopback, started by torchrun as a user starts them."""

import json
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from running import PLANTED, crosskernel, torchrun

from crosskernel.harness.scaling.distributed import launch
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.record.store import load_run

pytestmark = pytest.mark.skipif(
    find_spec("torch") is None or sys.platform != "linux", reason="needs torch, on Linux"
)
SUMMED = PLANTED.with_name("summed")
DIVISIBLE = [name for name in built_in() if find_workload(name).rows]


def outcomes(folder):
    return {(row.backend, row.variant): row.outcome for row in load_run(folder).rows}


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (1, ["em", "--backend=numpy", "--variant=tuned"]),
        (2, ["kmeans", "--case=rodinia", "--backend=taichi,numpy", "--stream"]),
        (3, [*DIVISIBLE, "--backend=numpy", "--variant=tuned"]),
    ],
    ids=["one", "two-streamed", "three-on-every-workload"],
)
def test_distributed_rows_pass_their_checks(tmp_path, ranks, options):
    """k-means has 601 rows, so its shards are uneven."""
    result = torchrun(ranks, "run", *options, "--size=tiny", "--report-dir=out", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Report: ") == 1
    run = load_run(tmp_path / "out")
    assert run.complete and run.command.startswith(f"torchrun --nproc-per-node {ranks} -m ")
    assert {row.outcome for row in run.rows if row.backend == "numpy"} == {"ok"}
    for row in run.rows:
        if row.outcome == "ok":
            assert row.check.passed and row.distribution.ranks == ranks
            assert 0 < row.distribution.communication.median_s < row.total.high_s
            assert bool(row.streaming) == ("--stream" in options)
    assert "Communication" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_a_rank_may_have_no_rows(tmp_path):
    (tmp_path / "two.csv").write_text("2\n10\n")
    arguments = ["kmeans", "two.csv", "--set=k=2", "--json", "--output=labels.npy"]
    result = torchrun(3, "solve", *arguments, cwd=tmp_path)
    answer = json.loads(result.stdout)
    assert (answer["centres"], answer["sizes"], answer["iterations"]) == ([[2], [10]], [1, 1], 2)
    assert np.load(tmp_path / "labels.npy").tolist() == [0, 1]


def test_shards_of_a_mapped_file_converge_as_the_whole_does(tmp_path):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((530_001, 8), np.float32)
    points[:200_000] += 20  # So that one rank's labels settle before the other's.
    np.save(tmp_path / "points.npy", points)
    arguments = ["solve", "kmeans", "points.npy", "--set=k=2", "--json"]
    alone = json.loads(crosskernel(*arguments, cwd=tmp_path).stdout)
    spread = json.loads(torchrun(2, *arguments, "--device-memory=4MiB", cwd=tmp_path).stdout)
    assert (spread["iterations"], spread["sizes"]) == (alone["iterations"], alone["sizes"])
    assert spread["inertia"] == pytest.approx(alone["inertia"], rel=1e-6)


def test_what_one_rank_gets_wrong_is_not_hidden(tmp_path):
    """The rows before the one that kills a rank stand, in a record that says it is not whole."""
    variants = "--variant=simple,alone,choosy,dies"
    result = torchrun(2, "run", SUMMED, variants, "--report-dir=out", cwd=tmp_path)
    assert result.returncode != 0
    assert not load_run(tmp_path / "out").complete
    assert outcomes(tmp_path / "out") == {
        ("numpy", "simple"): "ok",
        ("numpy", "alone"): "wrong",
        ("numpy", "choosy"): "unavailable",
    }


def test_a_rank_that_dies_leaves_no_answer(tmp_path):
    (tmp_path / "x.csv").write_text("1\n2\n3\n")
    arguments = [SUMMED, "x.csv", "--variant=dies", "--output=total.npy", "--json"]
    result = torchrun(2, "solve", *arguments, cwd=tmp_path)
    assert result.returncode != 0 and not result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["x.csv"]


def test_a_rank_that_hangs_ends_the_job_at_the_time_out(tmp_path):
    result = torchrun(2, "run", SUMMED, "--variant=hangs", "--worker-timeout=3", cwd=tmp_path)
    assert result.returncode != 0
    assert "rank 0 cannot go on" in result.stderr and "Timed out" in result.stderr
    assert not list(tmp_path.rglob("run.json"))


def test_bad_input_is_reported_once(tmp_path):
    result = torchrun(2, "run", "srad", cwd=tmp_path)
    assert result.returncode != 0
    assert result.stderr.count("srad cannot be spread over ranks") == 1


@pytest.mark.parametrize(
    ("visible", "rank", "taken", "alone"), [("4,6", 1, "6", True), ("4", 1, "4", False)]
)
def test_each_rank_takes_one_of_the_visible_gpus(monkeypatch, visible, rank, taken, alone):
    environment = {
        "CUDA_VISIBLE_DEVICES": visible,
        "LOCAL_RANK": str(rank),
        "LOCAL_WORLD_SIZE": "2",
    }
    monkeypatch.setattr(launch.os, "environ", environment)
    assert launch.take_a_gpu() == alone
    assert environment["CUDA_VISIBLE_DEVICES"] == taken
