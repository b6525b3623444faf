"""The default report: how long it is, and which cases it shows."""

import re

import pytest
from msgspec.structs import replace
from report.collections_of_runs import timed
from report.records import cpu, gpu, gpu_run, run, timing

from crosskernel.record.schema import Once
from crosskernel.record.store import load_run
from crosskernel.report import write_report
from crosskernel.report.analysis.brief import in_brief
from crosskernel.report.analysis.selection import Selection
from crosskernel.report.analysis.standings import all_standings
from crosskernel.report.charts.effort import effort_chart
from crosskernel.report.document import Findings, Table, walk
from crosskernel.report.sections.compose import compose
from crosskernel.system.places import RECORDED


def tables(*runs, **options):
    found = walk(compose(runs, **options).sections)
    return {block.title: block for block in found if isinstance(block, Table)}


def answer(*runs):
    block = compose(runs).sections[0].blocks[0]
    assert isinstance(block, Findings)
    return {finding.topic: finding.text for finding in block.items}


def test_three_workloads_take_under_three_thousand_words(tmp_path):
    runs = [load_run(RECORDED / name) for name in ("kmeans", "srad", "transpose")]
    text = write_report(runs, "markdown", tmp_path).read_text("utf-8")
    assert 1000 < len(re.findall(r"\S*\w\S*", text)) < 3000


@pytest.mark.parametrize(
    ("options", "shown", "others"),
    [
        ({}, ["photo"], ["stream"]),
        ({"cases": ["stream"]}, ["stream"], ["photo"]),
        ({"cases": ["all"]}, ["photo", "stream"], []),
        ({"full": True}, ["photo", "stream"], []),
    ],
)
def test_a_case_has_a_table_of_its_own_or_a_line_among_the_others(options, shown, others):
    found = tables(gpu_run(), **options)
    assert [title.split()[-1] for title in found if title.startswith("Results")] == shown
    lines = found["The fastest in each"].lines if others else found.get("The fastest in each", [])
    assert [line.cells[0].text.split()[-1] for line in lines] == others


def test_a_failure_opens_the_answer_though_its_case_is_not_shown():
    topic, text = next(iter(answer(gpu_run()).items()))
    assert topic == "Failed" and "Taichi tuned gave a wrong answer in clusters stream" in text


def test_what_spans_several_runs_is_not_credited_to_one():
    runs = [timed(name, cuda_tuned=4, numpy_tuned=9) for name in "aab"]
    selection = Selection(runs)
    (cases,) = selection.groups
    assert selection.origin_of(cases[:1]).startswith("run ")
    assert selection.origin_of(cases) == ""


def test_a_tie_among_the_other_cases_names_first_the_row_whose_time_it_gives():
    rows = gpu("triton/tuned", 10, 2, case="more"), gpu("cuda/tuned", 10.2, 1, case="more")
    (line,) = tables(run(gpu("cuda/tuned", 1, 0.5), *rows))["The fastest in each"].lines
    assert [cell.text for cell in line.cells[1:3]] == ["CUDA tuned and Triton tuned", "10.2 ms"]


@pytest.mark.parametrize(("native_ms", "said"), [(50, True), (90, False), (300, False)])
def test_a_row_that_staged_arrays_slow_down_has_a_caution(tmp_path, native_ms, said):
    record = run(gpu("taichi/simple", 100, 98, total_native=timing(native_ms)))
    text = write_report([record], "markdown", tmp_path).read_text("utf-8")
    assert ("own arrays it takes only" in text) == ("only 50% of this time" in text) == said


def test_a_faster_library_is_not_hidden():
    record = timed("w", cuda_tuned=4, numpy_tuned=9, peer_lib=cpu("peer/lib", 1))
    assert "takes 4.00× as long as the best library, lib" in answer(record)["W: photo"]


def test_running_once_is_beside_the_total_and_may_have_another_winner():
    def costing(row, start_s):
        return replace(row, once=Once(start_s=start_s, load_s=0.1, first_call_s=0.2))

    record = run(costing(gpu("cuda/tuned", 2, 1), 1.7), costing(cpu("numpy/tuned", 50), 0.1))
    table = tables(record)["Results for Clusters: photo"]
    at = [column.heading for column in table.columns].index("Run once")
    assert [line.cells[at].text for line in table.lines] == ["2.00 s", "400 ms"]
    assert "Run once, NumPy tuned takes 400 ms" in answer(record)["Clusters: photo"]


def test_a_tie_a_few_lines_apart_is_not_the_finding_on_effort():
    rows = [
        gpu("cuda/tuned", 10, 9, spread=0.08),
        gpu("triton/simple", 11.5, 11, spread=0.08),
        gpu("taichi/simple", 13, 12, spread=0.08),
        cpu("numpy/tuned", 100),
    ]
    lines = {"cuda_tuned": 300, "triton_simple": 59, "taichi_simple": 55, "numpy_tuned": 80}
    (standings,) = all_standings(run(*rows, lines=lines))
    assert effort_chart([standings]).title.endswith("nothing beats Triton simple, at 59 lines")
    assert "Triton simple, at 59 lines, ties with CUDA tuned at 300 lines." in in_brief(standings)
