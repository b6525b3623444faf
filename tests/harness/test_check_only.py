"""--check-only: every check, no time, and a last line that says which rows did not run."""

import pytest
from running import PLANTED, assert_refused, benchmark, crosskernel, csv_rows

import crosskernel as api
from crosskernel.record.store import load_run

DOUBLED = PLANTED.with_name("doubled")
OPTIONS = ("--check-only", "--backend=numpy", "--in-process")


def run(*options, **where):
    return crosskernel("run", PLANTED, *options, **where)


@pytest.mark.parametrize("command", [run, benchmark], ids=["run", "pytest"])
def test_right_rows_pass_untimed_and_the_last_line_names_the_rest(tmp_path, command):
    result = command(*OPTIONS, "--variant=simple,greedy", f"--report-dir={tmp_path}")
    assert result.returncode == 0, result.stdout + result.stderr
    last = "Right: 1 of 2 rows. Did not run: numpy greedy (unavailable)."
    assert result.stdout.splitlines()[-1] == last
    assert command is run or "1 passed, 1 skipped" in result.stdout
    assert "interpreter" not in result.stdout and "No ranking" not in result.stdout
    record = load_run(tmp_path)
    right = record.rows[0]
    assert (right.outcome, right.device, right.total) == ("checked", "cpu", None)
    assert right.check.passed and record.machine.cpu.ceilings is None
    assert record.command.count("--check-only") == 1
    assert [row["outcome"] for row in csv_rows(tmp_path)] == ["checked", "unavailable"]


@pytest.mark.parametrize("command", [run, benchmark], ids=["run", "pytest"])
def test_a_wrong_row_fails(tmp_path, command):
    result = command(*OPTIONS, "--variant=simple,zeros", f"--report-dir={tmp_path}")
    assert result.returncode == 1
    assert "Failed: scaled three numpy zeros: wrong" in result.stdout


def test_a_run_that_checked_nothing_fails(tmp_path):
    result = run(*OPTIONS, "--variant=greedy", f"--report-dir={tmp_path}")
    assert result.returncode == 1 and "no implementation was checked" in result.stdout


def test_it_catches_what_a_timed_run_catches(tmp_path):
    bugs = ["seventh", "early", "byshape", "byaddress", "underruns", "overreads", "partial"]
    result = api.run(
        DOUBLED,
        backend="numpy",
        variant=["simple", *bugs],
        size="tiny",
        check_only=True,
        report_dir=tmp_path,
        quiet=True,
    )
    outcomes = {row["variant"]: row["outcome"] for row in result.rows}
    assert outcomes == {"simple": "checked", **dict.fromkeys(bugs, "wrong")}
    assert "1 of 8 rows checked" in repr(result)


@pytest.mark.parametrize("verb", ["sweep", "tune"])
def test_a_study_needs_times(verb):
    assert_refused(crosskernel(verb, PLANTED, "--check-only"), "check-only")
