"""Options, exit statuses and pytest-benchmark's own features."""

import json
import shutil

import pytest
from running import PLANTED, assert_refused, benchmark, crosskernel, csv_rows

from crosskernel.record.store import load_run

QUICK = ("--backend=numpy", "--variant=simple")


def test_runs_can_be_saved_and_compared_and_peers_have_no_say(tmp_path):
    storage = f"--benchmark-storage={tmp_path / 'saved'}"
    first = benchmark(*QUICK, storage, "--benchmark-autosave", f"--report-dir={tmp_path / 'a'}")
    assert first.returncode == 0, first.stdout
    assert f"Report: {tmp_path / 'a' / 'report.html'}" in first.stdout
    assert "warning" not in first.stdout.lower()
    second = benchmark(*QUICK, storage, "--benchmark-compare", f"--report-dir={tmp_path / 'b'}")
    assert "test_scaled[three-numpy-simple] (0001_" in second.stdout
    assert "test_scaled[three-numpy-simple] (NOW)" in second.stdout

    before = (tmp_path / "a" / "run.json").read_bytes()
    assert_refused(benchmark(*QUICK, f"--report-dir={tmp_path / 'a'}"), "never overwrites")
    assert (tmp_path / "a" / "run.json").read_bytes() == before


def test_a_row_over_the_budget_is_extrapolated_and_kept_out_of_pytest_benchmark(tmp_path):
    result = benchmark(
        *("--backend=numpy", "--variant=simple,slow", "--no-peers"),
        *("--set=rows=1024", "--budget=0.1"),
        *(f"--report-dir={tmp_path}", f"--benchmark-json={tmp_path / 'bench.json'}"),
    )
    assert result.returncode == 0, result.stdout
    whole, part = load_run(tmp_path).rows
    assert (whole.fraction, part.outcome, part.check.passed) == (1, "ok", True)
    assert part.fraction <= 1 / 16
    assert part.total.median_s >= 1.024  # It sleeps a millisecond a row.
    assert "extrapolated" in result.stdout
    (entry,) = json.loads((tmp_path / "bench.json").read_text())["benchmarks"]
    assert entry["extra_info"]["variant"] == "simple"


def test_an_interrupted_run_keeps_its_rows_and_reports_them(tmp_path):
    result = benchmark(
        "--backend=numpy", "--variant=simple,interrupts,tuned", f"--report-dir={tmp_path}"
    )
    run = load_run(tmp_path)
    assert result.returncode != 0
    assert ([row.variant for row in run.rows], run.complete) == (["simple"], False)
    assert [row["outcome"] for row in csv_rows(tmp_path)] == ["ok"]


def test_a_run_that_timed_nothing_fails_even_if_a_peer_ran(tmp_path):
    result = benchmark("--backend=numpy", "--variant=greedy", f"--report-dir={tmp_path}")
    assert result.returncode == 1
    assert "no implementation was timed" in result.stdout
    assert "numpy was asked for, but needs 32.0 TiB" in result.stdout


def test_bad_input_ends_pytest_with_one_message_and_no_folder(tmp_path):
    (tmp_path / "x.csv").write_text("a\n1\n2\n3\n4x\n")
    folder = tmp_path / "report"
    result = benchmark(*QUICK, f"--input={tmp_path / 'x.csv'}", f"--report-dir={folder}")
    assert_refused(result, "x.csv line 5", '"4x"')
    assert not folder.exists()
    assert_refused(benchmark("--backend=numpi"), 'did you mean "numpy"')


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--case=four"], 'no case "four"'),
        (["--variant=best"], 'no variant "best"'),
        (["--set=row=3"], 'did you mean "rows"'),
        (["--set=rows"], "expected KEY=VALUE"),
        (["--set=rows=0"], "at least 1"),
        (["--budget=0"], "above 0"),
        (["--memory=fast"], "native, staged, pinned"),
        (["--set=rows=46341", "--set=columns=46341"], "46,341×46,341"),
        (["--set=rows=10000000000000"], "needs 36.4 TiB of memory, and "),
    ],
)
def test_bad_options_are_refused_with_the_cause(tmp_path, options, cause):
    assert_refused(crosskernel("run", PLANTED, *QUICK, *options, cwd=tmp_path), cause)
    assert not (tmp_path / "results").exists()


def test_run_works_from_any_folder_and_records_no_folder(tmp_path):
    private = tmp_path / "a private folder"
    private.mkdir()
    (private / "=1+1.csv").write_text("3\n-1\n2\n")
    for _ in range(2):
        result = crosskernel(
            *("run", PLANTED, *QUICK, "--no-peers", "--in-process"),
            *(f"--input={private / '=1+1.csv'}", f"--set=note={private / '=1+1.csv'}"),
            cwd=tmp_path,
        )
        assert result.returncode == 0, result.stderr
    first, _ = sorted((tmp_path / "results").iterdir())
    assert "private" not in (first / "run.json").read_text(encoding="utf-8")
    assert load_run(first).cases[0].load_s > 0
    assert not csv_rows(first)[0]["case"].startswith("=")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def oracle", "def oracel", 'does not define "oracle" (is "oracel" misnamed?)'),
        ("import msgspec", "import msgspek", "scaled/workload.py line 3 fails to import"),
    ],
)
def test_a_broken_workload_is_refused_with_its_file(tmp_path, old, new, cause):
    folder = shutil.copytree(PLANTED, tmp_path / "scaled")
    definition = folder / "workload.py"
    definition.write_text(definition.read_text("utf-8").replace(old, new), "utf-8")
    assert_refused(crosskernel("run", folder, cwd=tmp_path), cause)


def test_a_row_too_large_for_memory_runs_the_part_that_fits(tmp_path):
    options = ("--backend=numpy", "--variant=hungry", "--no-peers", "--set=rows=1024")
    crosskernel("run", PLANTED, *options, f"--report-dir={tmp_path}")
    (row,) = load_run(tmp_path).rows
    assert (row.outcome, row.fraction) == ("ok", 0.25)


@pytest.mark.parametrize("columns", [1, 400_000], ids=["tried whole first", "probed first"])
def test_a_fixed_cost_is_not_multiplied_by_extrapolating(tmp_path, columns):
    options = ("--backend=numpy", "--variant=sluggish", "--no-peers", "--budget=0.2")
    sizes = ("--set=rows=64", f"--set=columns={columns}")
    crosskernel("run", PLANTED, *options, *sizes, f"--report-dir={tmp_path}")
    (row,) = load_run(tmp_path).rows
    assert (row.outcome, row.fraction) == ("ok", 1)


def test_a_regression_gets_both_tools_verdicts(tmp_path):
    options = (*QUICK, "--no-peers", f"--benchmark-storage={tmp_path / 'saved'}")
    benchmark(*options, "--benchmark-autosave", f"--report-dir={tmp_path / 'a'}")
    result = benchmark(
        *(*options, "--set=rows=1000000", f"--report-dir={tmp_path / 'b'}"),
        *("--benchmark-compare", "--benchmark-compare-fail=median:50%"),
    )
    text = result.stdout + result.stderr
    assert result.returncode == 1 and "Traceback" not in text
    assert "Performance has regressed" in text and "Report: " in text


def test_the_smallest_part_is_not_said_to_have_been_halved(tmp_path):
    options = ("--backend=numpy", "--variant=slow", "--no-peers", "--budget=0.0001")
    crosskernel("run", PLANTED, *options, "--set=rows=2", f"--report-dir={tmp_path}")
    (row,) = load_run(tmp_path).rows
    assert (row.fraction, row.unrepresentative) == (0.5, True)
    assert "is the workload's smallest" in row.warnings[0]
