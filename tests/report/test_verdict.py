import pytest
from msgspec.structs import replace
from report.records import MISLABELLED, cpu, gpu, gpu_run, laptop_run, row, run

from crosskernel.record.schema import Check
from crosskernel.report.analysis.standings import all_standings
from crosskernel.report.analysis.verdict import verdict


def findings(record, case=0):
    return {finding.topic: finding.text for finding in verdict(all_standings(record)[case])}


def test_the_winner_may_differ_with_and_without_transfers():
    said = findings(run(gpu("cuda/tuned", 10, 4), gpu("triton/tuned", 20, 1)))
    assert said["Fastest with transfers"] == (
        "CUDA tuned (GPU, staged), 10.0 ms. "
        "It is 2.00× as fast as the next, Triton tuned (GPU, staged)."
    )
    assert said["Fastest without transfers"].startswith("Triton tuned (GPU, staged), 1.00 ms.")


def test_overlapping_intervals_are_a_tie_not_a_win():
    said = findings(run(gpu("cuda/tuned", 10, 1, spread=0.2), gpu("triton/tuned", 11.5, 2)))
    assert said["Fastest with transfers"].startswith("A tie between CUDA tuned")
    assert "×" not in said["Fastest with transfers"]
    assert "CUDA tuned and Triton tuned" in said["Ties"]


def test_a_tie_for_second_is_not_ordered():
    record = run(cpu("numpy/tuned", 5), gpu("cuda/tuned", 10, 8), gpu("triton/tuned", 10.1, 8))
    assert "ties for second with Triton tuned" in findings(record)["Fastest with transfers"]


def test_each_level_has_its_own_winner():
    said = findings(gpu_run())
    assert said["Fastest simple code"].startswith("Triton simple (GPU, staged), 18.2 ms.")
    assert said["Fastest tuned code"].startswith("A tie between CUDA tuned")


def test_the_verdict_opens_with_what_was_not_timed():
    (topic, text), *_ = findings(laptop_run()).items()
    assert topic == "Not timed"
    assert text.startswith("No GPU was timed")
    assert "CUDA simple and CUDA tuned compiled but did not run" in text
    assert "Taichi tuned could not run: it needs a GPU" in text


def test_a_wrong_row_is_named_first_and_never_wins_even_with_a_time():
    timed = gpu("cuda/tuned", 1, 0.5)
    wrong = row("cuda/tuned", "wrong", device="gpu", total=timed.total, check=MISLABELLED)
    said = findings(run(wrong, gpu("triton/tuned", 5, 1), cpu("numpy/tuned", 50)))
    assert next(iter(said)) == "Failed"
    assert "CUDA tuned (GPU) gave a wrong answer: 4,912 mismatches" in said.pop("Failed")
    assert not any("CUDA" in text for text in said.values())


@pytest.mark.parametrize(
    ("check", "ending"),
    [
        (
            Check(False, "elements that differ", 4912, 0, 4912),
            "4,912 mismatches (elements that differ).",
        ),
        (Check(False, "shape", None, 0, 1, "c has shape (3,)"), "c has shape (3,)."),
        (Check(False, "relative error", 1e-9, 1e-5, 1), "1 mismatch."),
    ],
)
def test_a_failed_check_is_given_its_own_cause_alone(check, ending):
    said = findings(run(row("cuda/tuned", "wrong", check=check)))
    assert said["Failed"] == f"CUDA tuned gave a wrong answer: {ending}"


def test_a_run_with_nothing_timed_names_no_winner():
    said = findings(run(row("cuda/tuned", "timeout"), cpu("peer/lib", 1), complete=False))
    assert list(said)[-3:] == ["Failed", "Incomplete", "No ranking"]


def test_the_cpu_winning_once_transfers_count_is_said_in_words():
    said = findings(run(gpu("cuda/tuned", 15, 0.1), cpu("numpy/tuned", 6)))["Transfers decide"]
    assert said.startswith("The CPU wins once transfers count.")
    assert "60.0× as fast" in said
    assert "15.0 ms against 6.00 ms" in said


def test_the_cpu_does_not_win_a_tie_or_over_only_some_gpu_rows():
    level = findings(run(gpu("cuda/tuned", 6.1, 0.1), cpu("numpy/tuned", 6)))
    assert level["Transfers decide"].startswith("The CPU ties")
    some = run(gpu("cuda/tuned", 3, 0.1), gpu("cuda/simple", 30, 0.1), cpu("numpy/tuned", 6))
    assert "beats CUDA simple (GPU, staged) once" in findings(some)["Transfers decide"]
    assert "CPU wins" not in findings(some)["Transfers decide"]


def test_transfers_are_not_blamed_when_the_gpu_also_computes_slower():
    assert "Transfers decide" not in findings(run(gpu("cuda/tuned", 15, 9), cpu("numpy/tuned", 6)))


def test_the_baseline_is_the_fastest_right_cpu_row_and_is_named():
    text = findings(gpu_run())["Speed-ups"]
    assert "against scikit-learn (CPU, 16 threads)" in text and "No compiled CPU row ran" in text
    rows = [gpu("cuda/tuned", 1, 0.5), cpu("numpy/tuned", 90)]
    rows.append(replace(cpu("taichi/simple", 30), compile_s=1.0, compile_cache="cold"))
    rows.append(replace(cpu("peer/sloppy", 2), check=Check(False, "error", 1.0, 0.1)))
    rows.append(replace(cpu("peer/other", 3), other_algorithm="a tree"))
    text = findings(run(*rows))["Speed-ups"]
    assert "against Taichi simple (CPU" in text and "30.0×" in text and "No compiled" not in text
    failed = findings(run(rows[0], row("numpy/tuned", "timeout")))
    assert failed["Speed-ups"] == "None are given: no right row was timed on the CPU."


def test_a_backend_with_no_tuned_row_enters_its_simple_one():
    rows = gpu("cuda/tuned", 10, 1), gpu("cuda/simple", 2, 1), gpu("triton/simple", 5, 1)
    said = findings(run(*rows))["Fastest tuned code"]
    assert said.startswith("Triton simple (GPU, staged), 5.00 ms. It is 2.00× as fast")
    assert "Triton" not in findings(run(*rows, row("triton/tuned", "wrong")))["Fastest tuned code"]


def test_no_figure_from_an_extrapolated_row_is_quoted():
    slow = cpu("numpy/tuned", 9000, fraction=0.1), cpu("peer/lib", 7000, fraction=0.1)
    said = findings(run(gpu("cuda/tuned", 10, 1), *slow))
    assert "10.0 ms. It is faster (extrapolated) than" in said["Fastest with transfers"]
    assert not [text for text in said.values() if "×" in text or ".00 s" in text]


def test_totals_on_different_paths_are_never_divided():
    native = [gpu(name, 50, 3, memory="native") for name in ("cuda/simple", "peer/lib")]
    said = findings(run(gpu("cuda/tuned", 10, 2), *native))
    assert "in compute alone is 1.50× as fast as" in said["Fastest with transfers"]
    assert "5.00×" not in " ".join(said.values())


def test_a_faster_peer_does_not_rank_and_is_not_hidden():
    said = findings(run(cpu("numpy/tuned", 30), cpu("peer/lib", 10)))
    assert said["Fastest with transfers"].startswith("NumPy tuned")
    assert said["Fastest with transfers"].endswith("lib is faster still.")
    assert "takes 3.00× as long as lib" in said["Against lib"]


def test_the_ratio_is_a_pair_against_the_fastest_peer_that_does_the_job():
    said = findings(
        run(
            gpu("cuda/tuned", 10, 1),
            cpu("numpy/tuned", 60),
            gpu("peer/rough", 3, 1, check=MISLABELLED),
            gpu("peer/other", 4, 2, other_algorithm="an FFT"),
            cpu("peer/sound", 30),
            gpu("peer/resident", 40, 4),
        )
    )
    assert [topic[8:] for topic in said if "Against" in topic] == ["rough", "other", "sound"]
    assert "is 3.00× as fast as sound" in said["Against sound"]
    assert "In kernels alone, it is 4.00× as fast as resident" in said["Against sound"]
    assert "NumPy tuned (CPU, 16 threads) takes 2.00× as long" in said["Against sound"]
    assert "4,912 mismatches" in said["Against rough"]
    assert "another algorithm: an FFT" in said["Against other"]
    assert "other (which uses another algorithm)" in said["Fastest with transfers"]


def test_kernels_alone_are_not_set_against_a_cpu_peer():
    said = findings(run(gpu("cuda/tuned", 10, 5, kernel_s=1e-6), cpu("peer/lib", 20)))
    assert said["Against lib"].endswith("Without transfers, it is 4.00× as fast as lib.")


def test_a_tuned_row_without_its_own_source_says_so_even_if_simple_did_not_run():
    said = findings(run(gpu("cuda/tuned", 5, 1, source="clusters/cuda_simple")))
    assert "the same kernel as CUDA simple, on the staged path" in said["Fastest tuned code"]
    assert "same kernel" not in findings(gpu_run())["Fastest tuned code"]


def test_least_code_counts_a_source_once_and_admits_shorter_untimed_code():
    record = run(
        gpu("cuda/simple", 50, 1),
        gpu("cuda/tuned", 5, 1, source="clusters/cuda_simple"),
        cpu("numpy/tuned", 20),
        row("taichi/simple", "unavailable"),
        lines={"taichi_simple": 9},
    )
    assert findings(record)["Least code"] == (
        "CUDA tuned (GPU, staged), 30 lines, among the rows that were timed. "
        "It is also the fastest."
    )


def test_warnings_reach_the_verdict():
    assert findings(gpu_run())["Caution"] == "Taichi simple: the GPU was throttled."
