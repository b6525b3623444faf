"""Advice from sweeps whose winners are known."""

import json

import pytest
from msgspec.structs import replace
from report.swept import MODELS, size_sweep
from running import assert_refused, crosskernel

from crosskernel.harness.planning.machine import describe_machine
from crosskernel.harness.studies.advice_source import find_like, portability
from crosskernel.model.catalogue import find_workload
from crosskernel.record.store import save_run
from crosskernel.report.analysis.advice.answer import Evidence, Question, answer
from crosskernel.report.analysis.advice.choice import regrets
from crosskernel.system.errors import InputError

RUN = size_sweep(MODELS)


def advice(rows, run=RUN, steps=None, portable=None, most_lines=None, here=RUN.machine):
    evidence = Evidence(run, "rodinia", run.cases, True, frozenset())
    return answer(evidence, Question(100 * rows, steps, portable, most_lines, here, "measure it"))


def test_a_large_input_goes_to_the_gpu_with_its_expected_times():
    found = advice(2_000_000)
    assert (found["verdict"], found["extrapolated"]) == ("gpu", False)
    assert (found["choice"]["name"], found["runner_up"]["name"]) == ("CUDA tuned", "Triton tuned")
    transfers_ms, compute_ms = MODELS["cuda/tuned"](2_000_000)
    assert found["choice"]["total_s"] == pytest.approx((transfers_ms + compute_ms) / 1e3, rel=0.03)
    assert found["choice"]["compute_s"] == pytest.approx(compute_ms / 1e3, rel=0.06)
    assert [row["case"] for row in found["evidence"]["rows"]][:2] == [
        "rodinia rows=1048576",
        "rodinia rows=4194304",
    ]
    assert list(found["limits"]) == ["CUDA", "Triton"]


def test_a_small_input_stays_on_the_cpu():
    assert advice(1500)["summary"].startswith("Stay on the CPU, with NumPy tuned")


def test_data_that_stays_longer_repays_its_transfers():
    run = size_sweep({"cuda/tuned": lambda n: (50, 1), "numpy/tuned": lambda n: 20})
    assert [advice(5000, run, steps)["verdict"] for steps in (20, 200)] == ["cpu", "gpu"]


def test_a_library_wins_only_if_its_answers_are_right():
    run = size_sweep({"cuda/tuned": lambda n: (5, 5), "peer/torch": lambda n: (5, 1)})
    assert advice(5000, run)["summary"].startswith("Call the library")
    for index, row in enumerate(run.rows):
        run.rows[index] = replace(row, check=replace(row.check, passed=row.backend != "peer"))
    assert advice(5000, run)["verdict"] == "gpu"


def test_a_library_that_is_wrong_at_large_sizes_is_not_estimated_from_small_ones():
    run = size_sweep({"cuda/tuned": lambda n: (5, 5), "peer/torch": lambda n: (5, 9)})
    assert advice(4**11, run)["library"]["name"] == "torch"
    run.rows[-1] = replace(run.rows[-1], check=replace(run.rows[-1].check, passed=False))
    found = advice(4**11, run)
    assert (found["library"], found["extrapolated"]) == (None, False)


def test_a_row_that_alone_is_extrapolated_is_named():
    run = size_sweep({"cuda/tuned": lambda n: (5, 5), "peer/torch": lambda n: (5, 9)})
    run.rows.pop()
    assert "nearest that was measured for torch, " in " ".join(advice(4**11, run)["notes"])


def test_an_extrapolation_in_doubt_is_no_evidence():
    run = size_sweep({"cuda/tuned": lambda n: (5, 5), "numpy/tuned": lambda n: 1})
    doubt = {"fraction": 0.5, "unrepresentative": True}
    run.rows = [replace(row, **doubt) if row.backend == "numpy" else row for row in run.rows]
    assert [row["name"] for row in advice(5000, run)["ranking"]] == ["CUDA tuned"]


@pytest.mark.parametrize("change", [{"fraction": 0.5}, {"memory": "native"}])
def test_no_ratio_is_quoted_from_a_part_or_across_transfer_paths(change):
    run = size_sweep({"cuda/tuned": lambda n: (1, 1), "triton/tuned": lambda n: (2, 2)})
    assert "2.00× the time" in advice(5000, run)["summary"]
    run.rows = [replace(row, **change) if row.backend == "triton" else row for row in run.rows]
    assert "×" not in advice(5000, run)["summary"]


def test_intrinsics_are_named_with_the_lines():
    run = size_sweep({"triton/tuned": lambda n: (1, 1)})
    run.sources = dict.fromkeys(run.sources, "tl.inline_asm_elementwise(asm)")
    found = advice(5000, run)
    assert found["choice"]["intrinsics"] and "lines with intrinsics" in found["summary"]


def test_constraints_narrow_the_choice():
    portable = portability(find_workload("kmeans"))
    assert advice(2_000_000, portable=portable)["choice"]["name"] == "Taichi simple"
    assert advice(2_000_000, most_lines=135)["choice"]["name"] == "Taichi tuned"
    with pytest.raises(InputError, match="the shortest is NumPy simple, with 17"):
        advice(2_000_000, most_lines=5)


def test_a_size_beyond_the_sweep_is_called_an_extrapolation():
    found = advice(4**12)
    assert found["extrapolated"] and "4.00 times larger" in " ".join(found["notes"])


def test_another_gpu_gives_a_ranking_and_effort_but_no_times():
    here = replace(RUN.machine, gpu=replace(RUN.machine.gpu, name="Another GPU"))
    found = advice(2_000_000, here=here)
    assert {row["total_s"] for row in found["ranking"]} == {None}
    assert found["extrapolated"] and found["choice"]["lines"] == 248
    assert found["ranking"][1]["relative_time"] > 1


def test_leaving_a_size_out_can_show_bad_advice():
    assert max(regrets(RUN)) < 1.2
    spiked = MODELS | {"cuda/tuned": lambda n: (1, 99) if n == 4**9 else MODELS["cuda/tuned"](n)}
    assert max(regrets(size_sweep(spiked))) > 10


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("map", "vecadd"),
        ("stencil", "srad"),
        ("reduction", "kmeans"),
        ("tiled product", "kmeans"),
        ("wavefront", "nw"),
        ("bit-manipulation", "des"),
    ],
)
def test_each_pattern_has_a_case_that_stands_for_it(pattern, name):
    workload, (case,) = find_like(pattern, None)
    assert workload.name == name and case in workload.cases


def test_local_runs_come_before_recorded_ones(tmp_path):
    def source(*options):
        result = crosskernel("advise", "reduction", "--json", *options, cwd=tmp_path)
        return json.loads(result.stdout)["evidence"]["source"]

    assert source() == "recorded"
    for name in ("sweep", "cut"):
        (tmp_path / "results" / name).mkdir(parents=True)
    (tmp_path / "results" / "cut" / "run.json").write_text("{")
    save_run(size_sweep(MODELS, machine=describe_machine()), tmp_path / "results" / "sweep")
    assert source("--recorded") == "recorded"
    text = " ".join(crosskernel("advise", "kmeans", "--size=200MB", cwd=tmp_path).stdout.split())
    assert "Write it in CUDA, tuned" in text and "your own run" in text and "With transfers" in text
    assert_refused(crosskernel("advise", "stencils", cwd=tmp_path), 'did you mean "stencil"')
