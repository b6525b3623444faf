import pytest
from msgspec.structs import replace
from report.records import case, cpu, gpu, gpu_run, run, timing

from crosskernel.report import Recorded
from crosskernel.report.analysis.ladders import ladders
from crosskernel.report.analysis.standings import all_standings, leaders
from crosskernel.report.charts.effort import effort_chart
from crosskernel.report.sections.overview import overview_table
from crosskernel.report.wording import seconds, times


def names(entries):
    return [entry.name for entry in entries]


def test_ties_do_not_chain():
    rows = cpu("numpy/tuned", 100), cpu("numpy/simple", 102), cpu("taichi/simple", 104)
    (standings,) = all_standings(run(*rows))
    assert [names(group) for group in standings.ties()] == [
        ["NumPy tuned", "NumPy simple"],
        ["NumPy simple", "Taichi simple"],
    ]


def test_totals_that_differ_by_the_drift_of_their_transfers_are_tied():
    rows = gpu("taichi/tuned", 12.5, 0.2), gpu("cuda/tuned", 13.9, 0.1), gpu("cuda/simple", 19, 6)
    (standings,) = all_standings(run(*rows))
    assert [standings.rank_text(entry) for entry in standings.ranked] == ["1=", "1=", "3"]
    assert names(leaders(standings.without_transfers().ranked)) == ["CUDA tuned"]


@pytest.mark.parametrize(("compute_ms", "explained"), [(33, True), (27, False)])
def test_a_compute_above_its_total_is_explained(compute_ms, explained):
    (standings,) = all_standings(run(gpu("cuda/simple", 28, 20, compute=timing(compute_ms))))
    assert ("can exceed Total" in overview_table(standings).note) == explained


def test_on_a_noisy_host_the_same_copies_rank_nothing():
    rows = gpu("triton/tuned", 10.6, 0.1), gpu("cuda/tuned", 18.7, 0.1), cpu("numpy/tuned", 4)
    (standings,) = all_standings(run(*rows))
    assert [standings.rank_text(entry) for entry in standings.ranked] == ["1", "2=", "2="]


@pytest.mark.parametrize("total_ms", [60, 133])
def test_a_total_that_its_own_parts_contradict_ties_with_what_they_say(total_ms):
    steady = gpu("cuda/tuned", 88.2, 88)
    unsteady = replace(steady, backend="taichi", total=timing(total_ms))
    (standings,) = all_standings(run(steady, unsteady, gpu("cuda/simple", 150, 149)))
    assert [standings.rank(entry) for entry in standings.ranked] == [1, 1, 3]


def test_productivity_is_speedup_over_relative_lines():
    record = run(gpu("cuda/tuned", 10, 1), cpu("numpy/tuned", 100), lines={"cuda_tuned": 180})
    (standings,) = all_standings(record)
    assert standings.productivity(standings.ranked[0]) == pytest.approx(10 / 2)


def test_cases_of_one_name_in_two_workloads_stay_apart():
    record = run(cpu("numpy/tuned", 1), cpu("numpy/tuned", 9, workload="other"))
    assert [len(standings.entries) for standings in all_standings(record)] == [1, 1]


def test_a_ladder_skips_rungs_that_did_not_run_and_gives_a_tie_no_gain():
    record = run(
        gpu("cuda/simple", 20, 8),
        gpu("cuda/padded", 20, 2),
        gpu("cuda/tuned", 5, 1.99),
        lines={"cuda_padded": 42},
        ladders={"cuda": ("simple", "coalesced", "padded", "tuned"), "triton": ("simple",)},
    )
    (rungs,) = ladders(all_standings(record)[0])
    steps = [(rung.gain, rung.entry.sloc - rung.previous.sloc) for rung in rungs[1:]]
    assert steps == [(4, 12), (None, 48)]


def test_the_effort_chart_does_not_credit_code_with_the_device():
    title = effort_chart(all_standings(gpu_run())[:1]).title
    assert title == "With 2.73× the lines, Triton tuned is 4.58× as fast as Triton simple"


@pytest.mark.parametrize(
    ("local", "shown"),
    [(case("stream"), ["stream"]), (case("mine.csv"), ["photo"]), (case("photo", "other"), [])],
)
def test_the_recorded_cases_are_those_of_this_run_or_else_the_first(local, shown):
    chosen = Recorded(gpu_run(), frozenset()).standings_beside(run(cases=[local]))
    assert [standings.case.name for standings in chosen] == shown


def test_figures_have_three_digits_and_round_into_the_next_unit():
    assert [seconds(s) for s in (0.99996e-3, 12.34e-6, 1234.0)] == ["1.00 ms", "12.3 µs", "1,230 s"]
    assert [times(r) for r in (9.996, 0.03301)] == ["10.0×", "0.0330×"]
