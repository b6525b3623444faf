"""What makes a comparison fair is shown in every kind of report."""

import pytest
from msgspec.structs import replace
from report.collections_of_runs import timed
from report.records import cpu, gpu, implementation, run, timing
from report.test_terminal import printed

from crosskernel.report.analysis.collection import Collection
from crosskernel.report.analysis.standings import all_standings
from crosskernel.report.charts.effort import effort_chart
from crosskernel.report.sections.case_tables import results_table
from crosskernel.report.spreadsheet import rows_of

KEY = "clusters/triton_tuned"


@pytest.fixture
def record():
    as_run = {"effort": implementation(KEY, 45).effort, "second_input": True}
    made = run(
        gpu("triton/tuned", 10, 1, total_native=timing(33), **as_run),
        cpu("numpy/tuned", 50),
        cpu("peer/lib", 20, other_algorithm="an FFT"),
    )
    made.sources[f"{KEY}.py"] = "tl.inline_asm_elementwise(asm)"
    made.implementations[KEY] = replace(made.implementations[KEY], forced_difference="no atomics")
    return made


def test_the_csv(record):
    ours, baseline, peer = rows_of(record)
    names = "total_native_s", "second_input", "sloc", "intrinsics", "forced_difference"
    assert [ours[name] for name in names] == [0.033, True, 45, True, "no atomics"]
    assert [baseline[name] for name in names] == [None, False, 90, False, ""]
    assert (peer["other_algorithm"], peer["baseline"]) == ("an FFT", "numpy/tuned")


def test_the_terminal(record):
    text = printed(record)
    (line,) = (line for line in text.splitlines() if line.startswith("1 "))
    assert "10.0 ms 33.0 ms 1.00 ms 5.00× 45*" in " ".join(line.split())
    for words in ("model: Triton tuned: no atomics", "Another algorithm: lib: an FFT", "* uses"):
        assert words in " ".join(text.split())


def test_two_versions_of_one_compiler_are_both_named(record):
    backends = {
        name: replace(record.backends[name], versions={"gcc": number})
        for name, number in (("triton", "13.3"), ("numpy", "12.2"))
    }
    found = replace(record, backends=backends).backend_versions
    assert found == {"gcc": "13.3", "NumPy's gcc": "12.2"}


def test_the_results_table(record):
    table = results_table(all_standings(record)[0])
    ours, _, peer = table.lines
    cells = dict(zip((column.heading for column in table.columns), ours.cells, strict=True))
    assert (cells["Native"].text, cells["Lines"].text) == ("33.0 ms", "45*")
    assert cells["Outcome"].detail == "2 inputs"
    assert "no atomics" in repr(ours) and "an FFT" in repr(peer)


def test_intrinsics_in_a_file_that_did_not_run_are_not_marked(record):
    record.rows[0] = replace(record.rows[0], files=("clusters/narrow.py",))
    assert rows_of(record)[0]["intrinsics"] is False


def test_the_effort_chart_leaves_transfers_out_where_paths_differ():
    mixed = run(gpu("cuda/simple", 50, 3, memory="native"), gpu("cuda/tuned", 10, 2))
    title = effort_chart(all_standings(mixed)).title
    assert "1.50× as fast" in title and title.endswith("in compute alone")


def test_a_transfer_path_is_no_gain_from_tuning():
    simple = gpu("cuda/simple", 40, 2, memory="native")
    runs = [timed(w, cuda_simple=simple, cuda_tuned=4, numpy_tuned=9) for w in "ab"]
    title = effort_chart(Collection(runs).cases).title
    assert title.endswith("CUDA tuned is 2.00× as fast as CUDA simple, in compute alone")


def test_a_workload_with_no_tuned_file_stays_in_the_mean():
    runs = [
        timed("a", cuda_simple=16, cuda_tuned=4, numpy_tuned=16),
        timed("b", cuda_simple=4, numpy_tuned=16),
    ]
    title = effort_chart(Collection(runs).cases).title
    assert title.endswith("CUDA tuned is 2.00× as fast as CUDA simple")
