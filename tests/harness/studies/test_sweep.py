"""Choosing a sweep's points, and running them."""

import shutil

import pytest
from msgspec.structs import replace
from report import records
from running import PLANTED, assert_refused, crosskernel, csv_rows
from typer.testing import CliRunner

from crosskernel.cli import app
from crosskernel.harness.options import make_options
from crosskernel.harness.session import Session
from crosskernel.harness.studies.axis import growing_extents, make_axis
from crosskernel.harness.studies.sweep import Sweeper
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.record.store import load_run
from crosskernel.report.analysis.studies.crossover import crossovers
from crosskernel.report.analysis.studies.series import curves_of
from crosskernel.system.errors import InputError

PACED = PLANTED.with_name("paced")
OPTIONS = make_options(size="full", threads=12)


def axis_of(over, name="kmeans", case="rodinia"):
    workload = find_workload(name)
    return make_axis(over, workload, workload.cases[case], OPTIONS)


@pytest.mark.parametrize(
    ("over", "values"),
    [
        ("size", (200, 800, 3200, 12800, 51200, 204800, 819200)),
        ("k=64,2,8,8", (2, 8, 64)),
        ("k=2,4,...,20", (2, 4, 8, 16, 20)),
        ("rows=1e3,2e3,3e3,...,5000", (1000, 2000, 3000, 4000, 5000)),
        ("init=first,kmeans++", ("first", "kmeans++")),
        ("threads", (12, 8, 4, 2, 1)),
        ("threads=1,2,4,...", (12, 8, 4, 2, 1)),
        ("threads=2,3", (3, 2, 1)),
        ("block=128,64", (64, 128)),
    ],
)
def test_the_values_of_an_axis(over, values):
    assert axis_of(over).values == values


@pytest.mark.parametrize(
    ("over", "words"),
    [
        ("k", "list its values"),
        ("k=2,,8", "a value is missing"),
        ("k=2,many", "many"),
        ("rows=0,8", '"0" is not a whole number'),
        ("k=8,4,...,1", "rising"),
        ("rows=1,2,3,...,1e9", "more than 1,000 points"),
    ],
)
def test_a_bad_axis_is_refused(over, words):
    with pytest.raises(InputError, match=words):
        axis_of(over)


def test_two_extents_grow_together():
    axis = axis_of("size", "transpose", "square")
    assert axis.options_at(axis.values[0], OPTIONS).settings == {"height": 128, "width": 128}
    assert axis.options_at(axis.between(128**2, 256**2), OPTIONS).settings["width"] == 176


def test_three_extents_keep_their_alignment_or_their_lack_of_it():
    def sides(case):
        axis = axis_of("size", "matmul", case)
        return [[*axis.options_at(value, OPTIONS).settings.values()] for value in axis.values]

    assert [row[0] for row in sides("half")] == [512, 816, 1296, 2048, 3248, 5168, 8192]
    assert sides("ragged")[-1] == [4099, 4101, 4103]


@pytest.mark.parametrize("name", built_in())
def test_every_workload_has_a_size_to_sweep(name):
    workload = find_workload(name)
    assert any(growing_extents(workload, case) for case in workload.cases.values())


def test_a_size_sweep_narrows_its_crossover(tmp_path, monkeypatch):
    """The baseline takes 20 µs a row, and the other 20 ms, so they cross at 1,000 rows."""
    keep = Session.keep

    def as_if_on_a_gpu(session, row):
        return keep(session, replace(row, device="gpu") if row.backend == "taichi" else row)

    monkeypatch.setattr(Session, "keep", as_if_on_a_gpu)
    options = ["--variant=tuned", "--threads=1", f"--report-dir={tmp_path / 'out'}"]
    result = CliRunner().invoke(app, ["sweep", str(PACED), *options])
    assert result.exit_code == 0, result.output
    assert "rows=1 is left out: too few rows" in result.output
    run = load_run(tmp_path / "out")
    (found,) = crossovers(curves_of(run))
    assert run.complete and len(run.sweep.points) == 6 + 2
    assert found.last_loss < found.estimate < found.first_win
    assert found.estimate == pytest.approx(1000, rel=0.5)
    assert "Crossover: Taichi simple beats NumPy simple from" in " ".join(result.output.split())
    assert run.command.startswith("crosskernel sweep ./paced --over=size ")


def test_each_point_of_a_thread_sweep_gets_its_threads(tmp_path):
    workload = tmp_path / "paced"
    shutil.copytree(PACED, workload)
    shutil.copy(workload / "numpy_simple.py", workload / "numpy_tuned.py")
    options = ["--over=threads=1,4", "--backend=numpy", "--report-dir=out"]
    assert crosskernel("sweep", workload, *options, cwd=tmp_path).returncode == 0
    rows = load_run(tmp_path / "out").rows
    assert [(row.variant, row.threads) for row in rows] == [
        ("simple", 1),
        ("tuned", 4),
        ("tuned", 1),
    ]
    assert rows[2].total.median_s >= 4096 * 2e-5 > min(rows[1].total.samples_s)


def test_an_interrupted_sweep_keeps_its_finished_points(tmp_path):
    options = ["--over=mood=calm,glad,impatient,sad", "--backend=numpy", "--variant=tuned"]
    result = crosskernel("sweep", PACED, *options, "--size=tiny", "--report-dir=out", cwd=tmp_path)
    assert result.returncode != 0
    run = load_run(tmp_path / "out")
    assert [row.case for row in run.rows] == ["ones mood=calm", "ones mood=glad"]
    assert not run.complete
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "ended before mood = impatient and sad" in page


def test_an_unknown_setting_is_refused_before_anything_runs(tmp_path):
    assert_refused(crosskernel("sweep", "kmeans", "--over=kk=2,4", cwd=tmp_path), '"k"')
    assert not list(tmp_path.iterdir())


def test_a_sweep_stores_no_pictures_and_a_run_does(tmp_path):
    options = ["srad", "--size=tiny", "--backend=numpy", "--variant=simple", "--no-peers"]
    crosskernel("sweep", *options, "--over=iterations=1,2", "--report-dir=sweep", cwd=tmp_path)
    crosskernel("run", *options, "--report-dir=run", cwd=tmp_path)
    assert [case.exhibits for case in load_run(tmp_path / "sweep").cases] == [(), ()]
    assert load_run(tmp_path / "run").cases[0].exhibits


def test_two_settings_make_a_grid(tmp_path):
    options = ["--over=mood=calm,glad", "--over=rows=16,64", "--backend=numpy", "--variant=simple"]
    result = crosskernel("sweep", PACED, *options, "--report-dir=out", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    run = load_run(tmp_path / "out")
    grid = [(rows, mood) for mood in ("calm", "glad") for rows in (16, 64)]
    assert [(point.value, point.held["mood"]) for point in run.sweep.points] == grid
    assert [(case.upload_bytes // 4, case.params["mood"]) for case in run.cases] == grid
    names = [f"ones rows={rows} mood={mood}" for rows, mood in grid]
    assert [row["case"] for row in csv_rows(tmp_path / "out")] == names
    assert run.complete and "--over=mood=calm,glad --over=rows=16,64" in run.command
    for text in (result.stdout, (tmp_path / "out" / "report.html").read_text("utf-8")):
        for words in ("over rows and mood", "4 points", "over rows, at mood = glad"):
            assert words in " ".join(text.split())


def test_a_serial_row_runs_once_in_each_slice_of_a_grid_over_threads():
    options = make_options(backend=["numpy"], variant=["simple"], size="tiny")
    sweeper = Sweeper(find_workload(str(PACED)), options, ["rows=8,9", "threads=2"], "", print)
    session = sweeper.session

    def run_row(item):
        session.run.rows.append(row := records.cpu("numpy/simple", 1, case=item.case_name))
        return row

    session.run_row, session.turn_to, session.save = run_row, lambda item: None, lambda: None
    sweeper.run()
    names = [row.case for row in session.run.rows]
    assert names == ["ones threads=2 rows=8", "ones threads=2 rows=9"]
