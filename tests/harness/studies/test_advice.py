"""Advice from sweeps whose winners are known."""

import json

import pytest
from msgspec.structs import replace
from report import records
from report.advising import RUN, advice, advice_on, plain_run
from report.swept import MODELS, SIZES, size_sweep
from running import assert_refused, crosskernel

from crosskernel.harness.planning.machine import describe_machine
from crosskernel.harness.studies import advice_source
from crosskernel.harness.studies.advice_examples import find_examples, patterns
from crosskernel.harness.studies.advice_source import Sources
from crosskernel.harness.studies.axis import growing_extents
from crosskernel.record.store import save_run
from crosskernel.report.analysis.advice.portability import rows_elsewhere
from crosskernel.system.errors import InputError
from tools import advice_score
from tools.record import recordings

LAPTOP = replace(RUN.machine, gpu=None)
WITH_OPENMP = MODELS | {"openmp/tuned": lambda n: 0.02 + n * 2e-5}


def changed(run, backend, **fields):
    rows = [replace(row, **fields) if row.backend == backend else row for row in run.rows]
    return replace(run, rows=rows)


def evidence_of(like, own=(), recorded=(), dtype=None, here=RUN.machine, portable=False):
    sources = Sources(own, recorded, "these runs")
    return sources.evidence(find_examples(like, None, dtype), here, False, portable)[1]


def portable_advice(*others, run=RUN):
    (example,) = find_examples("kmeans", "rodinia", None)
    portability = Sources(others, [run], "").portability(example, run, run.machine)
    return advice(2_000_000, run, portability=portability)


ON_CPU = plain_run(
    "kmeans",
    "rodinia",
    records.cpu("taichi/simple", 90),
    records.cpu("openmp/tuned", 30),
    records.row("triton/simple", "checked", device="cpu"),
)


def on_vulkan(row):
    return plain_run("kmeans", "rodinia", replace(row, api="Vulkan"), records.cpu("numpy/tuned", 8))


def test_a_recorded_run_without_cuda_ranks_nothing():
    """It would keep a user on the CPU, or on the only GPU row that Vulkan has."""
    with pytest.raises(InputError, match="no timed row"):
        evidence_of("kmeans", recorded=[ON_CPU, on_vulkan(records.gpu("taichi/simple", 2, 1))])


def test_a_record_of_todays_sources_comes_before_a_stale_sweep(monkeypatch):
    current = plain_run("kmeans", "rodinia", records.gpu("cuda/tuned", 2, 1))
    assert evidence_of("kmeans", recorded=[RUN, current]).run is RUN
    monkeypatch.setattr(
        advice_source, "stale_sources", lambda run, _: {"old"} if run is RUN else ()
    )
    assert evidence_of("kmeans", recorded=[RUN, current]).run is current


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
    assert list(found["limits"]) == ["CUDA", "Triton", "NumPy"]


def test_a_small_input_stays_on_the_cpu():
    assert advice(1500)["summary"].startswith("Stay on the CPU, with NumPy tuned")


def test_the_cpu_is_the_compiled_baseline_or_the_same_line_says_that_there_is_none():
    compiled = changed(size_sweep(WITH_OPENMP), "openmp", compile_cache="cold")
    assert [advice(4**7, run)["verdict"] for run in (RUN, compiled)] == ["gpu", "cpu"]
    assert "No compiled CPU row" in advice(4**7)["summary"]
    found = advice(4**11, compiled, most_lines=135)
    assert found["compiled_baseline"] and "No compiled" not in found["summary"]
    assert "as fast as openmp tuned on the CPU" in found["summary"]


def test_a_device_that_was_not_timed_is_not_said_to_lose():
    assert "No GPU was timed" in advice(4**7, size_sweep({"numpy/tuned": lambda n: 1}))["summary"]
    assert "No CPU row" in advice(4**7, size_sweep({"cuda/tuned": lambda n: (1, 1)}))["summary"]


def test_a_library_on_the_cpu_comes_first():
    run = size_sweep({"cuda/tuned": lambda n: (5, 5), "peer/scipy": lambda n: 2})
    assert advice(5000, run)["summary"].startswith(
        "Stay on the CPU and call the library, scipy. With transfers, CUDA tuned on the GPU takes "
        "5.00× the time."
    )


def test_sizes_that_narrow_a_crossover_are_no_evidence():
    first, narrowing, *others = RUN.cases
    rows = [row for row in RUN.rows if row.case != narrowing.name or row.variant == "tuned"]
    assert evidence_of("kmeans", recorded=[replace(RUN, rows=rows)]).cases == [first, *others]


def test_a_row_that_staged_arrays_slow_down_gets_a_note_and_no_ratio():
    run = size_sweep({"taichi/simple": lambda n: (1, 99), "numpy/tuned": lambda n: 10})
    assert "takes 10.0× the time" in advice(5000, run)["summary"]
    native = records.timing(50)
    run.rows = [replace(r, total_native=native) if r.device == "gpu" else r for r in run.rows]
    found = advice(5000, run)
    assert "Taichi simple on the GPU is slower." in found["summary"]
    assert any("only 50% of this time" in note for note in found["notes"])


def test_a_limit_that_leaves_no_row_names_the_shortest():
    with pytest.raises(InputError, match="the shortest is CUDA tuned"):
        advice(5000, size_sweep({"cuda/tuned": lambda n: (1, 1)}), most_lines=1)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (
            {"total_native": records.timing(30)},
            "own copies, the measured call of CUDA tuned took 3",
        ),
        ({"tensor_share": 0.5}, "CUDA tuned uses tensor cores"),
        ({"kernel_s": 1e-3}, "Kernels take 10% of CUDA tuned's time"),
    ],
)
def test_advice_says_what_its_time_depends_on(fields, words):
    def notes(**own):
        return " ".join(advice_on(records.gpu("cuda/tuned", 10, 8, **own))["notes"])

    assert words in notes(**fields) and words not in notes()


def test_a_library_that_is_nearly_as_fast_is_named():
    rows = records.gpu("cuda/tuned", 10, 8), records.gpu("triton/tuned", 15, 13)
    near, far = (advice_on(*rows, records.gpu("peer/lib", ms, ms - 2)) for ms in (12, 20))
    assert near["summary"].endswith("A library, lib, takes 1.20× the time.")
    assert "lib" not in far["summary"]


def test_a_library_with_another_algorithm_is_held_against_ours_with_one():
    rows = records.gpu("cuda/tuned", 10, 8), records.gpu("cuda/split", 2, 1)
    run = plain_run("kmeans", "rodinia", *rows, records.cpu("peer/fft", 5, other_algorithm="FFT"))
    key = "kmeans/cuda_split"
    run.implementations[key] = replace(run.implementations[key], other_algorithm="by axes")
    assert "was 2.50× as fast as fft." in " ".join(advice(32_000, run)["notes"])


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


def test_a_limit_on_lines_narrows_the_choice_and_its_cost_is_given():
    found = advice(2_000_000, most_lines=135)
    assert found["choice"]["name"] == "Taichi tuned"
    assert found["notes"][0].startswith("Outside your limits, CUDA tuned (248 lines) is 1.6")
    with pytest.raises(InputError, match="NumPy simple, with 17; or call a library: scikit-learn"):
        advice(2_000_000, most_lines=5)


def test_a_backend_that_only_claims_to_run_on_a_cpu_is_not_portable():
    found = portable_advice()
    assert {row["device"] for row in (*found["ranking"], found["library"])} == {"cpu"}
    assert found["summary"].startswith("Measure first: torch and Taichi simple would be faster")
    assert "CUDA_VISIBLE_DEVICES=-1 crosskernel run kmeans --case=rodinia" in found["notes"][0]
    assert found["notes"][0].endswith("--taichi-arch=cpu")


def test_portable_advice_rests_on_timed_cpu_and_vulkan_rows():
    found = portable_advice(ON_CPU)
    assert [row["name"] for row in found["ranking"] if row["device"] == "gpu"] == ["Taichi simple"]
    assert "in 3.00× the time of openmp tuned" in found["notes"][0]
    assert found["notes"][1].endswith("--taichi-arch=vulkan")
    found = portable_advice(ON_CPU, on_vulkan(records.gpu("taichi/simple", 4, 1)))
    places = {one["place"]: one["relative_time"] for one in found["portability"]}
    assert places == pytest.approx({"CPU": 3, "Vulkan": 0.5})
    assert "--taichi-arch" not in " ".join(found["notes"])


def test_a_source_that_is_wrong_on_vulkan_is_not_portable():
    found = portable_advice(ON_CPU, on_vulkan(records.row("taichi/simple", "wrong", device="gpu")))
    assert found["choice"]["device"] == "cpu"
    assert "Taichi simple is ruled out: its Vulkan row failed." in found["notes"]


def test_a_library_is_portable_once_it_has_been_timed_on_a_cpu():
    torch = plain_run("kmeans", "rodinia", records.cpu("peer/torch", 70))
    assert portable_advice(torch)["summary"].count("all the library, torch") == 1


def test_a_cpu_row_vouches_only_for_the_same_code_or_todays():
    edited = {k: replace(one, sha256="ef" * 32) for k, one in ON_CPU.implementations.items()}
    other = replace(ON_CPU, implementations=edited)
    assert portable_advice(other)["choice"]["device"] == "cpu"
    assert rows_elsewhere(RUN, "kmeans", "rodinia", [(other, ())])


def test_a_run_that_tries_the_cpu_or_vulkan_does_not_displace_the_gpus():
    own = [ON_CPU, on_vulkan(records.gpu("taichi/simple", 4, 1))]
    assert evidence_of("kmeans", own, [RUN]).run is RUN
    assert evidence_of("kmeans", [], [*own, RUN], here=LAPTOP).run is RUN
    assert evidence_of("kmeans", [ON_CPU], [RUN], here=LAPTOP, portable=True).run is RUN
    assert evidence_of("kmeans", [ON_CPU], [RUN], here=LAPTOP).run is ON_CPU


def test_a_machine_whose_gpu_is_not_nvidias_gets_its_own_times():
    machine = replace(RUN.machine, gpu=replace(RUN.machine.gpu, api="Metal"))
    found = advice(4**9, replace(RUN, machine=machine), here=LAPTOP)
    assert found["choice"]["total_s"] and not found["extrapolated"]


def test_a_size_beyond_the_sweep_is_called_an_extrapolation():
    found = advice(4**12)
    assert found["extrapolated"] and "4.00 times larger" in " ".join(found["notes"])


def test_another_gpu_gives_a_ranking_and_effort_but_no_times():
    here = replace(RUN.machine, gpu=replace(RUN.machine.gpu, name="Another GPU"))
    found = advice(2_000_000, here=here)
    assert {row["total_s"] for row in found["ranking"]} == {None}
    assert found["extrapolated"] and found["choice"]["lines"] == 248
    assert found["ranking"][1]["relative_time"] > 1


def test_the_score_leaves_a_size_out_and_gives_the_constant_hindsight():
    def hits(models):
        score = advice_score.score(advice_score.trials(size_sweep(models)), lambda entry: True)
        assert len(score.advice) == len(SIZES)
        return advice_score.hits(score.advice), advice_score.hits(score.constant)

    crossing = {"cuda/tuned": lambda n: (1, 1), "numpy/tuned": lambda n: n / 4**7}
    assert hits(crossing) == (7, 4)
    # The spike cannot be foreseen, and it misleads the estimates on both sides.
    spiked = {"cuda/tuned": lambda n: (1, 999 if n == 4**8 else 1), "numpy/tuned": lambda n: 4}
    assert hits(spiked) == (4, 6)


def test_advice_that_only_ties_the_constant_is_not_said_to_beat_it(monkeypatch):
    tie = {advice_score.NO_LIMIT: advice_score.Score([1, 2], [3, 1])}
    monkeypatch.setattr(advice_score, "scores", lambda: tie)
    assert "does not beat" in advice_score.advice()


def test_each_pattern_stands_on_its_workloads_and_only_the_closest_is_recorded():
    found = patterns()
    assert {name: [one.workload.name for one in each] for name, each in found.items()} == {
        "map": ["vecadd"],
        "stencil": ["srad"],
        "reduction": ["reduce", "kmeans"],
        "scan": ["scan"],
        "scatter": ["histogram"],
        "sparse": ["spmv"],
        "tiled-product": ["matmul", "matmul", "kmeans"],
        "attention": ["attention"],
        "all-pairs": ["nbody"],
        "wavefront": ["nw"],
        "bit-manipulation": ["des"],
    }
    assert find_examples("tiled product", None, None)[0].arguments == "matmul --case=single"
    for closest, *_ in found.values():
        assert growing_extents(closest.workload, closest.case)
        assert f"studies/{closest.workload.name}-{closest.case.name}-sizes" in recordings()


def test_the_closest_workload_that_has_a_run_is_the_evidence():
    closer = plain_run("reduce", "large", records.gpu("cuda/tuned", 2, 1))
    assert evidence_of("reduction", [RUN]).run is RUN
    assert evidence_of("reduction", [RUN], [closer]).run is closer
    with pytest.raises(InputError, match=r"measure it with: crosskernel sweep nbody --case=large$"):
        evidence_of("all-pairs", [RUN], [closer])


def test_the_evidence_is_of_the_type_that_was_asked_for():
    types = {"single": "float32", "half": "float16", "single-bfloat16": "bfloat16"}
    row = records.gpu("cuda/tuned", 2, 1)
    runs = {dtype: plain_run("matmul", case, row, dtype=dtype) for case, dtype in types.items()}
    for dtype, run in runs.items():
        found = evidence_of("tiled-product", [*runs.values()], dtype=dtype)
        assert found.run is run and found.dtype == dtype
    others = [runs["float32"], plain_run("kmeans", "embeddings", row)]
    for dtype, command in (("float16", "half"), ("bfloat16", "single --dtype=bfloat16")):
        with pytest.raises(InputError, match=f"sweep matmul --case={command}$"):
            evidence_of("tiled-product", others, dtype=dtype)
    with pytest.raises(InputError, match="stencil can be measured only in float32"):
        find_examples("stencil", None, "float16")
    with pytest.raises(InputError, match="only in int64"):
        find_examples("des", None, "float32")


@pytest.mark.slow
def test_local_runs_come_before_recorded_ones(tmp_path):
    def source(*options):
        result = crosskernel("advise", "kmeans", "--json", *options, cwd=tmp_path)
        return json.loads(result.stdout)["evidence"]["source"]

    assert source() == "recorded"
    for name in ("sweep", "cut"):
        (tmp_path / "results" / name).mkdir(parents=True)
    (tmp_path / "results" / "cut" / "run.json").write_text("{")
    save_run(size_sweep(MODELS, machine=describe_machine()), tmp_path / "results" / "sweep")
    assert source("--recorded") == "recorded"
    text = " ".join(crosskernel("advise", "kmeans", "--size=200MB", cwd=tmp_path).stdout.split())
    assert "Write it in CUDA, tuned" in text and "your own run" in text and "With transfers" in text
    text = crosskernel("advise", "reduction", "--from=results/sweep", cwd=tmp_path).stdout
    assert "like kmeans" in text and text.endswith("crosskernel sweep reduce --case=large\n")
    assert_refused(crosskernel("advise", "stencils", cwd=tmp_path), 'did you mean "stencil"')


def test_the_documented_question_has_an_answer_from_the_recorded_runs(tmp_path):
    result = crosskernel("advise", "reduction", "--size", "200MB", cwd=tmp_path)
    assert result.returncode == 0 and "This rests on a recorded run" in result.stdout
