"""Backprop on users' files: the target column, notes, refusals, and what is written."""

import numpy as np
import pytest

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

BACKPROP = find_workload("backprop")
TABLE = "name,a,label,b\nx,1,0,2\ny,3,1,4\nz,5,0.5,6\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **settings):
        (tmp_path / "table.csv").write_text(text)
        return BACKPROP.read([tmp_path / "table.csv"], settings)

    return read


@pytest.mark.parametrize(
    "settings",
    [
        {"target": "label"},
        {"target": "3"},
        {"target": "Label", "columns": "a,b"},
        {"target": "3", "columns": "2-"},
    ],
)
def test_the_target_is_not_among_the_inputs(read, settings):
    problem = read(TABLE, **settings)
    assert problem.inputs["rows"].tolist() == [[1, 2], [3, 4], [5, 6]]
    assert problem.inputs["targets"].tolist() == [0, 1, 0.5]


@pytest.mark.parametrize("columns", [{}, {"columns": "a"}])
def test_dropped_rows_keep_inputs_and_targets_in_step(read, columns):
    problem = read(
        "a,label\n1,0\n,0.25\n3,\n4,1\n5,0.5\n", target="label", missing="drop", **columns
    )
    assert problem.inputs["rows"].tolist() == [[1], [4], [5]]
    assert problem.inputs["targets"].tolist() == [0, 1, 0.5]
    assert "dropped 2 rows" in problem.notes[0]


def test_the_start_is_the_seeds_stream_however_it_is_drawn():
    settings = {"inputs": 9_001, "hidden": 11, "seed": 7}
    given = BACKPROP.make(BACKPROP.cases["rodinia"], "tiny", settings).inputs
    rng = np.random.default_rng(7)
    for name, n, units in (("start1", 9_001, 11), ("start2", 11, 1)):
        expected = rng.uniform(-1, 1, (n + 1, units)) / np.sqrt(n)
        np.testing.assert_array_equal(given[name], expected.astype(np.float32))


def test_values_that_hinder_learning_are_noted(read):
    inputs, targets = read("a,label\n-96,0\n2,9\n", target="label").notes
    assert "inputs reach 96" in inputs
    assert "targets run from 0 to 9" in targets
    assert not read("a,label\n-1,0\n2,1\n", target="label").notes


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (TABLE, {"target": "lable"}, 'no column is called "lable"'),
        (TABLE, {"target": "9"}, "target=9 does not fit a table of 4 columns"),
        (TABLE, {"target": "a,b"}, "names 2 columns"),
        (TABLE, {"target": "name"}, 'line 2, column "name"'),
        (TABLE, {"target": "a", "columns": "a"}, "leaves no inputs"),
        ("a,a,b\n1,2,3\n4,5,6\n", {"target": "2"}, "shares its name"),
        ("a,b\n1,2e13\n3,4\n", {}, "inputs reach 2e\\+13"),
        (TABLE, {"epochs": "1000000000"}, "more steps than 32 bits count"),
        (TABLE, {"hidden": "0"}, "hidden=0"),
        (TABLE, {"rate": "0"}, "rate=0"),
        (TABLE, {"rate": "nan"}, "rate=nan"),
        (TABLE, {"momentum": "1"}, "momentum=1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(read, text, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **settings)


def test_two_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="one table, but 2 files"):
        BACKPROP.read([tmp_path / "a.csv", tmp_path / "b.csv"], {})


def test_weights_that_overflowed_are_no_answer(read):
    problem = read(TABLE)
    outputs = {"w1": problem.inputs["start1"] * np.inf, "last_output": np.array([0.5])}
    with pytest.raises(InputError, match="overflowed"):
        BACKPROP.answer(problem, outputs)


def test_both_layers_are_written(read, tmp_path):
    problem = read(TABLE)
    outputs = {"w1": problem.inputs["start1"] + 1, "w2": problem.inputs["start2"] + 1}
    BACKPROP.write(problem, outputs, tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as written:
        np.testing.assert_equal(dict(written), outputs)
    with pytest.raises(InputError, match=r"write \.npz"):
        BACKPROP.write(problem, outputs, tmp_path / "weights.csv")
