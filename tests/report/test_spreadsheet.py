import csv

import pytest
from report.records import cpu, gpu_run, laptop_run, run

from crosskernel.report import write_csv


def written(record, folder):
    write_csv(record, folder / "results.csv")
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return {(x["case"], x["backend"], x["variant"]): x for x in csv.DictReader(file)}


def test_each_row_is_a_line_with_the_promised_columns(tmp_path):
    lines = written(gpu_run(), tmp_path)
    assert len(lines) == len(gpu_run().rows)
    line = lines["photo", "cuda", "tuned"]
    assert (line["workload"], line["device"], line["outcome"]) == ("clusters", "gpu", "ok")
    figures = {
        "total_s": 3.91e-3,
        "upload_s": 2.392e-3,
        "compute_s": 0.92e-3,
        "download_s": 0.4186e-3,
        "copy_share": 0.6 / 0.92,
        "sloc": 248,
        "speedup": 152 / 3.91,
    }
    assert {name: float(line[name]) for name in figures} == pytest.approx(figures)
    assert (line["rank"], line["tied_with"]) == ("1", "triton/tuned")
    assert lines["photo", "numpy", "simple"]["extrapolated"] == "true"


def test_peers_have_no_rank_and_untimed_rows_no_figures(tmp_path):
    lines = written(laptop_run(), tmp_path)
    assert lines["photo", "peer", "scikit-learn"]["rank"] == ""
    compiled = lines["photo", "cuda", "tuned"]
    assert compiled["total_s"] == compiled["speedup"] == compiled["rank"] == ""


@pytest.mark.parametrize("name", ["=1+1.csv", "+a", "-a", "@a", "\t=a"])
def test_a_name_is_never_a_formula(tmp_path, name):
    assert list(written(run(cpu("numpy/tuned", 1, case=name)), tmp_path)) == [
        (f"'{name}", "numpy", "tuned")
    ]


def test_other_names_survive_unchanged(tmp_path):
    name = 'größe, "1"\n2.csv'
    assert list(written(run(cpu("numpy/tuned", 1, case=name)), tmp_path)) == [
        (name, "numpy", "tuned")
    ]
