"""What is concluded from sweeps and searches whose answers are known."""

import pytest
from msgspec.structs import replace
from report.records import timing
from report.swept import MODELS, SIZES, searched, size_sweep, thread_sweep

from crosskernel.report import write_report
from crosskernel.report.analysis.studies import payback
from crosskernel.report.analysis.studies.crossover import crossovers
from crosskernel.report.analysis.studies.series import curves_of
from crosskernel.report.charts.canvas import canvas
from crosskernel.report.document import Chart, Findings, Table, walk
from crosskernel.report.sections.compose import compose
from crosskernel.report.sections.studies import study_sections
from crosskernel.report.sections.studies.sweeps import size_chart


def findings(run):
    blocks = [block for block in walk(study_sections(run)) if isinstance(block, Findings)]
    return {finding.topic: finding.text for block in blocks for finding in block.items}


def table_of(run, name):
    (table,) = (b for b in walk(study_sections(run)) if isinstance(b, Table) and b.name == name)
    return table


def crossing(run):
    """The last loss, the estimate and the first win, and any remark."""
    (line,) = table_of(run, "crossovers").lines
    return [*(cell.text for cell in line.cells[1:4]), *line.remarks]


def against_numpy(model):
    return size_sweep({"cuda/tuned": model, "numpy/tuned": lambda n: n * 1e-4})


@pytest.mark.parametrize("true_size", [2_000, 10_000, 777_777])
def test_the_interval_holds_the_true_crossover(true_size):
    run = against_numpy(lambda n: (n * 1e-5, true_size * 9e-5))
    (found,) = crossovers(curves_of(run))
    assert found.last_loss < true_size < found.first_win == 4 * found.last_loss
    assert found.estimate == pytest.approx(true_size, rel=0.05)
    assert table_of(run, "crossovers").lines[0].cells[3].value == found.first_win


@pytest.mark.parametrize(
    ("model", "words", "cells"),
    [
        (lambda n: (n * 2e-4, 0.01), "No GPU row clearly beats", ["4.19M", "–", "none"]),
        (lambda n: (n * 1e-5, 0.01), "(rows = 1,024), the smallest size", ["–", "–", "1,024"]),
        (lambda n: (n * 0.5e-4, n * 0.49e-4), "No GPU row clearly beats", ["–", "–", "none"]),
        (lambda n: (n * 1e-5, n * 9e-5 if n < 5000 else 0.1), "= 16.4k).", ["–", "–", "16.4k"]),
        (
            lambda n: (n * 1e-5, 0.01 if n == SIZES[0] else 1e3),
            "No GPU row keeps a lead",
            ["4.19M", "–", "none", "It wins at 1,024, but that does not last."],
        ),
    ],
)
def test_no_more_is_said_than_the_intervals_allow(model, words, cells):
    assert words in findings(against_numpy(model))["Crossover"]
    assert crossing(against_numpy(model)) == cells


def test_rows_that_trade_places_within_a_tie_are_one_lead():
    run = size_sweep(
        {
            "cuda/tuned": lambda n: (1, 1),
            "triton/tuned": lambda n: (1, 1 if n in SIZES[::2] else 2),
            "numpy/tuned": lambda n: n * 1e-3,
        }
    )
    assert findings(run)["Fastest or tied, with transfers"] == (
        "NumPy tuned at rows = 1,024; CUDA tuned from rows = 4,096 to 4.19M."
    )


def test_sizes_are_rounded_only_while_they_can_be_told_apart():
    def headings(*sizes):
        return [c.heading for c in table_of(size_sweep(MODELS, sizes), "totals").columns[1:]]

    assert headings(999_999, 2_000_000) == ["1M", "2M"]
    assert headings(999_999, 1_000_001) == ["999,999", "1,000,001"]


def test_a_charts_title_gives_the_first_win_of_any_row():
    run = size_sweep(
        {
            "cuda/tuned": lambda n: (5, 1),
            "cuda/simple": lambda n: (0.5, n * 1e-5),
            "numpy/tuned": lambda n: n * 1e-4,
        }
    )
    assert size_chart(curves_of(run)).title == (
        "A GPU beats NumPy tuned from 1.6 MiB of input (rows = 16.4k)"
    )


def test_a_tie_widens_the_interval():
    (found,) = crossovers(curves_of(against_numpy(lambda n: (n * 1e-5, SIZES[3] * 9e-5))))
    assert (found.last_loss, found.last_short, found.first_win) == tuple(SIZES[2:5])


def test_an_extrapolated_time_is_owned_up_to():
    run = against_numpy(lambda n: (n * 1e-5, 1))
    run.rows[-1] = replace(run.rows[-1], fraction=0.5)
    assert "≈" not in "".join(crossing(run))
    assert table_of(run, "crossovers").lines[0].cells[-1].text.startswith("≈")
    run.rows = [replace(row, fraction=0.5) if row.backend == "numpy" else row for row in run.rows]
    assert "extrapolated" in findings(run)["Crossover"]
    assert all(cell.startswith("≈") for cell in crossing(run))


def test_what_repays_transfers_and_compiling():
    """20 steps take 4 ms here and 24 on the CPU, so each gains 1 ms."""
    curves = curves_of(size_sweep({"cuda/tuned": lambda n: (9.5, 4), "numpy/tuned": lambda n: 24}))
    own, base = (curve.samples[-1] for curve in curves.all)
    assert payback.steps_to_repay_transfers(own, base).likely == 10
    calls = payback.calls_to_repay_compiling(curves.all[0], own, base)  # 420 ms, at 10.5 a call.
    # Give or take 1 ms a call, most of it the drift of the transfers.
    assert (calls.least, calls.likely, calls.most) == (37, 40, 45)


def test_nothing_repays_a_slower_step():
    curves = curves_of(size_sweep({"cuda/tuned": lambda n: (1, 30), "numpy/tuned": lambda n: 24}))
    own, base = (curve.samples[-1] for curve in curves.all)
    assert payback.steps_to_repay_transfers(own, base) is None
    assert payback.calls_to_repay_compiling(curves.all[0], own, base) is None


def test_a_crossover_is_against_each_sizes_fastest_cpu_row():
    rows = {"cuda/tuned": lambda n: (5, 5), "numpy/tuned": lambda n: n / 10}
    alone = crossovers(curves_of(size_sweep(rows)))
    curves = curves_of(size_sweep(rows | {"taichi/simple": lambda n: 9 + n / 1e4}))
    (found,) = crossovers(curves)
    assert found.first_win > alone[0].first_win
    assert all(base.entry is base.standings.baseline for _, base in found.pairs)


def test_speed_ups_are_over_one_thread_and_all():
    run = thread_sweep()
    assert "On 16 threads it is 6.40×" in findings(run)["NumPy tuned"]
    assert "efficiency of 40%" in findings(run)["NumPy tuned"]
    table = table_of(run, "speed-ups")
    assert [cell.text for cell in table.lines[0].cells][1:] == ["4.00 ms", "250×", "20.3×"]


def test_a_search_names_its_winner_and_its_failures():
    text = findings(searched())["CUDA tuned"]
    assert text.startswith("tile=32, block_rows=8 computes 2.85×")
    assert "tile=64, block_rows=16 (error)" in text


def test_a_best_candidate_that_ties_afresh_does_not_win():
    run = searched()
    run.searches[0].best = replace(run.searches[0].default, tuning={"tile": 32, "block_rows": 8})
    assert "none clearly beats the default" in findings(run)["CUDA tuned"]


@pytest.mark.parametrize(
    ("run", "charts"),
    [
        (size_sweep(MODELS), 2),
        (size_sweep(MODELS, SIZES[:1]), 2),
        (size_sweep({"cuda/tuned": MODELS["cuda/tuned"]}), 1),
        (thread_sweep(), 1),
        (thread_sweep([1]), 0),
        (searched(), 2),
    ],
)
def test_each_study_is_drawn(tmp_path, run, charts):
    assert (
        write_report([run], "html", tmp_path, full=True).read_text("utf-8").count("<svg") >= charts
    )
    assert any(isinstance(block, Chart) for block in walk(compose([run]).sections)) == (charts > 0)


def test_a_size_at_which_two_leads_tie_belongs_to_both():
    run = against_numpy(lambda n: (0.8192, 0.8192))  # NumPy's time at 16,384 rows.
    assert findings(run)["Fastest or tied, with transfers"] == (
        "NumPy tuned from rows = 1,024 to 16.4k; CUDA tuned from rows = 16.4k to 4.19M."
    )


@pytest.mark.parametrize(
    ("native_ms", "then"),
    [(lambda n: 1, None), (lambda n: 10, "it takes 25.0 MiB"), (lambda n: n, "none keeps a lead")],
)
def test_a_crossover_that_needs_pinned_buffers_says_so(native_ms, then):
    run = against_numpy(lambda n: (0.5, 0.5))
    for place, row in enumerate(run.rows):
        if row.device == "gpu":
            native = timing(native_ms(int(row.case.partition("=")[2])))
            run.rows[place] = replace(row, total_native=native)
    for text in (findings(run)["Crossover"], size_chart(curves_of(run)).note):
        assert f"with plain copies, {then}." in text if then else "plain copies" not in text


def test_a_sweeps_charts_have_room_for_their_axis_titles():
    for chart in (b for b in walk(study_sections(size_sweep(MODELS))) if isinstance(b, Chart)):
        with canvas(chart.height_pt) as figure:
            chart.draw(figure)
            figure.draw_without_rendering()
            assert figure.axes[0].yaxis.label.get_window_extent().x0 >= 0
