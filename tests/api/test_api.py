"""The Python API, as a notebook uses it."""

import html

import numpy as np
import pytest

import crosskernel
from crosskernel.cli.new import new


def test_a_run_gives_rows_and_shows_its_report(tmp_path):
    pandas = pytest.importorskip("pandas")
    points = np.random.default_rng(0).random((500, 3))
    options = {"backend": "numpy", "peers": False, "settings": {"k": 4}, "quiet": True}
    result = crosskernel.run("kmeans", points, report_dir=tmp_path, **options)
    frame = pandas.DataFrame(result.rows)
    assert list(frame.columns) == list(pandas.read_csv(tmp_path / "results.csv").columns)
    assert frame.outcome.tolist() == ["ok", "ok"] and (frame.total_s > 0).all()
    assert frame["shape"][0] == "500×3, k=4"
    assert html.escape(result.html()) in result._repr_html_() and "<svg" in result.html()
    (tmp_path / "report.html").unlink()
    again = crosskernel.load(tmp_path / "run.json")
    assert again.rows == result.rows and "<svg" in again.html()


def test_a_kernel_on_arrays_of_ones_own():
    a = np.arange(12.0).reshape(3, 4)[:, ::2]
    b = np.float32([[1e-40, 2]] * 3)
    solution = crosskernel.solve("vecadd", a, b.tolist(), backend="numpy")
    assert np.array_equal(solution.array(), a.astype(np.float32) + b)
    assert (solution.answer["count"], solution.answer["device"]) == (6, "cpu")


def test_settings_are_python_values():
    settings = {"k": 2, "query": [10000], "columns": None}
    solution = crosskernel.solve("knn", [10002, 10000.5, 9999], settings=settings, backend="numpy")
    assert solution.answer["indices"] == [[1, 2]]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([[[1.0], [np.nan]]], "array1.npy row 2"),
        ([[[1, 2], [3]]], "input 1 is not an array of numbers"),
        ([[object()]], "input 1 is not an array of numbers"),
        ([], "at least one array"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(inputs, words):
    with pytest.raises(crosskernel.InputError, match=words):
        crosskernel.solve("kmeans", *inputs)


def test_an_edit_is_seen_without_restarting(tmp_path):
    new(folder := tmp_path / "mine")
    assert crosskernel.solve(folder, [0.0], backend="numpy").answer["sum"] == 0.5
    definition = folder / "workload.py"
    definition.write_text(definition.read_text("utf-8").replace('{"sum"', '{"total"'), "utf-8")
    assert crosskernel.solve(folder, [0.0], backend="numpy").answer["total"] == 0.5
