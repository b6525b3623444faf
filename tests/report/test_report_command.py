import subprocess
import sys

import pytest
from report.collections_of_runs import timed
from running import ROOT, assert_refused, crosskernel

from crosskernel.cli.report import report
from crosskernel.record.schema import FORMAT
from crosskernel.record.store import save_run
from crosskernel.report import write_html
from crosskernel.system.errors import InputError

LIBRARIES = ("cuda", "cupy", "taichi", "torch", "triton")


def saved(folder, record=None):
    folder.mkdir(parents=True)
    save_run(record or timed("w", cuda_tuned=1), folder)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_needs_no_backend_and_writes_to_a_new_folder(tmp_path):
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({LIBRARIES})); sys.path[0] = {str(ROOT)!r};"
        "from crosskernel.cli import main; main()"
    )
    # Without a GPU, so that the recorded run is added too.
    run = saved(tmp_path / "run", timed("vecadd", numpy_tuned=1))
    command = [sys.executable, "-c", code, "report", run / "run.json", "--format=markdown"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    (main,) = tmp_path.glob("report-*/report.md")
    assert result.stdout == f"Report: {main}\n"
    text = main.read_text(encoding="utf-8")
    assert "recorded on NVIDIA" in text
    assert str(tmp_path) not in text


def test_a_truncated_record_is_refused_with_the_cause(tmp_path):
    record = saved(tmp_path / "run") / "run.json"
    record.write_bytes(record.read_bytes()[:-200])
    assert_refused(crosskernel("report", record, cwd=tmp_path), str(record), "truncated")
    assert list(tmp_path.iterdir()) == [record.parent]


def test_a_newer_record_an_empty_folder_and_an_unknown_format_are_refused(tmp_path):
    newer = timed("w", cuda_tuned=1)
    newer.format = FORMAT + 1
    good, out = saved(tmp_path / "good"), tmp_path / "out"
    with pytest.raises(InputError, match=f"format {FORMAT + 1} is newer"):
        report([good, saved(tmp_path / "newer", newer)], output=out)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=r"empty holds no run\.json"):
        report([tmp_path / "empty"], output=out)
    with pytest.raises(InputError, match="markdown"):
        report([good], "pdf", out)
    with pytest.raises(InputError, match='did you mean "photo"'):
        report([good], output=out, cases=["photos"])
    assert not out.exists()


def test_a_runs_own_page_is_the_report_on_that_run_however_often_it_is_named(tmp_path):
    run = saved(tmp_path / "results" / "one")
    write_html(timed("w", cuda_tuned=1), run / "report.html")
    report([tmp_path / "results", run, run / "run.json"], output=tmp_path / "out", cases=["all"])
    assert (tmp_path / "out/report.html").read_bytes() == (run / "report.html").read_bytes()


@pytest.mark.parametrize("name", ["report.tex", "tables/w-photo-results.csv", "figures"])
def test_a_file_that_is_in_the_way_stays_and_nothing_is_written(tmp_path, name):
    run = saved(tmp_path / "run")
    (run / name).parent.mkdir(exist_ok=True)
    (run / name).write_text("mine")
    before = contents(run)
    with pytest.raises(InputError, match="another --output"):
        report([run], "latex", run)
    assert contents(run) == before


def test_a_report_may_join_a_run_and_be_made_again(tmp_path):
    run = saved(tmp_path / "run")
    before = contents(run)
    report([run], "latex", run)
    after = contents(run)
    report([run], "latex", run)
    assert before.items() < after.items() == contents(run).items()
