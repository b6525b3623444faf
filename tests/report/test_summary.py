import math

import pytest
from msgspec.structs import replace
from report.collections_of_runs import as_other_algorithm, on_card, timed
from report.records import cpu, gpu, row, timing

from crosskernel.record.schema import Distribution, Point, Search, Sweep
from crosskernel.report.analysis.collection import Collection
from crosskernel.report.document import Findings, Table, walk
from crosskernel.report.sections.summary import summary_sections


def blocks(runs, kind):
    return [b for b in walk(summary_sections(Collection(runs))) if isinstance(b, kind)]


def said(*runs):
    return {f.topic: f.text for block in blocks(runs, Findings) for f in block.items}


def means(*runs):
    """For each summary that has one, the mean's cells by the name of their row."""
    return [
        {
            f"{column.heading} {column.detail.partition(',')[0]}": cell
            for column, cell in zip(table.columns[1:], table.lines[-1].cells[1:], strict=True)
        }
        for table in blocks(runs, Table)
        if table.lines[-1].cells[0].text == "Geometric mean"
    ]


def speedups(*runs):
    return [cells["CUDA tuned"].value for cells in means(*runs)]


def gaining(workload, speedup, name="photo", **fields):
    return timed(workload, name, cuda_tuned=100 / speedup, numpy_tuned=100, **fields)


def test_each_workload_weighs_the_same_however_many_cases_it_has():
    runs = gaining("a", 2, "one"), gaining("a", 8, "two"), gaining("b", 100)
    assert speedups(*runs) == [pytest.approx(math.sqrt(4 * 100))]


def test_a_case_that_one_row_lacks_is_left_out_for_all_and_named():
    wrong = row("triton/tuned", "wrong", device="gpu")
    runs = [
        gaining("a", 4, triton_tuned=50),
        gaining("b", 9, triton_tuned=50),
        gaining("c", 1000, triton_tuned=wrong),
        gaining("d", 1000),
    ]
    assert speedups(*runs) == [pytest.approx(6)]
    assert said(*runs)["Not in the mean"] == (
        "In c photo, Triton tuned gave a wrong answer. In d photo, Triton tuned was not run."
    )


def test_a_row_that_was_never_timed_empties_nothing():
    absent = {"taichi_tuned": row("taichi/tuned", "unavailable")}
    runs = gaining("a", 4, **absent), gaining("b", 9, **absent)
    assert speedups(*runs) == [pytest.approx(6)]


def test_with_no_case_in_common_there_is_no_mean():
    runs = gaining("a", 4), timed("b", triton_tuned=1, numpy_tuned=2)
    assert not means(*runs)
    assert list(said(*runs)) == ["Not in the mean"]


def test_each_machine_has_its_own_means():
    there = [on_card(gaining(workload, 50), "Another card") for workload in "ab"]
    assert speedups(gaining("a", 4), *there, gaining("b", 9)) == pytest.approx([6, 50])


@pytest.mark.parametrize("change", [{"size": "small"}, {"threads": 2}])
def test_sizes_and_threads_are_not_mixed_either(change):
    other = gaining("b", 9)
    other.policy = replace(other.policy, **change)
    assert not means(gaining("a", 4), other)


def test_a_repeated_case_counts_once_from_the_latest_of_the_fullest_runs():
    runs = [
        gaining("a", 4, started="2026-02-01"),
        gaining("a", 400, started="2026-01-01"),
        timed("a", cuda_tuned=1e-3, started="2026-03-01"),
        gaining("b", 9),
    ]
    assert speedups(*runs) == [pytest.approx(6)]
    assert said(*runs)["Measured again"].endswith("a photo (run 1).")


def test_one_name_on_two_inputs_is_two_cases():
    runs = gaining("a", 2), gaining("a", 8, info={"input_sha256": "ef" * 32}), gaining("b", 9)
    assert speedups(*runs) == [pytest.approx(6)]


def test_sweeps_searches_rungs_and_other_algorithms_stay_out():
    sweep, search = gaining("c", 1000), gaining("d", 1000)
    sweep.sweep = Sweep(workload="c", case="x", over="k", is_size=False, points=(Point(1, "x"),))
    search.searches = [
        Search(workload="d", case="x", backend="cuda", variant="tuned", space={}, most_candidates=1)
    ]
    other = as_other_algorithm(gaining("b", 9, triton_tuned=0.01), "b/triton_tuned")
    (table,) = means(gaining("a", 4, cuda_padded=0.01), other, sweep, search)
    assert list(table) == ["CUDA tuned", "NumPy tuned"]
    assert table["CUDA tuned"].value == pytest.approx(6)


def test_a_distributed_run_does_not_replace_the_plain_one():
    spread = Distribution(
        ranks=2, working=2, collectives="gloo", merges=1, merged_bytes=8, communication=timing(1)
    )
    later = gpu("cuda/tuned", 1, 0.5, distribution=spread)
    runs = gaining("a", 4), timed("a", started="2027", cuda_tuned=later, numpy_tuned=100)
    assert speedups(*runs, gaining("b", 9)) == [pytest.approx(6)]


def test_an_extrapolated_time_marks_the_mean():
    slow = timed("b", cuda_tuned=1, numpy_tuned=cpu("numpy/tuned", 100, fraction=0.5))
    runs = gaining("a", 4), slow
    assert means(*runs)[0]["CUDA tuned"].text == "≈20.0×"


def test_means_whose_bounds_overlap_are_a_tie():
    rival = gpu("triton/tuned", 11.5, 1, spread=0.2)
    runs = [gaining(workload, 10, triton_tuned=rival) for workload in "ab"]
    (cells,) = means(*runs)
    assert [name for name, cell in cells.items() if cell.strong] == ["CUDA tuned", "Triton tuned"]


def test_without_the_baseline_the_reference_is_named():
    runs = [timed(workload, cuda_tuned=1, triton_tuned=3) for workload in "ab"]
    assert speedups(*runs) == [pytest.approx(3)]
    assert "over Triton tuned" in blocks(runs, Table)[0].title
