import json
from importlib.util import find_spec

import numpy as np
import pytest
from running import assert_refused, crosskernel

from crosskernel.devices.gpu import find_gpu
from crosskernel.model.catalogue import built_in


@pytest.fixture
def points(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("name,x\na,2\nb,10\nc,4\nd,12\n")
    return path


def test_solve_prints_one_json_object_and_its_notes_apart(points):
    labels = points.with_name("labels.npy")
    result = crosskernel("solve", "kmeans", points, "--set", "k=2", "--json", "--output", labels)
    answer = json.loads(result.stdout)
    assert (answer["centres"], answer["sizes"], answer["inertia"]) == ([[3], [11]], [2, 2], 4)
    assert (answer["rows"], answer["iterations"]) == (4, 2)
    assert (answer["backend"], answer["device"]) == (
        ("cuda", "gpu") if find_gpu() else ("openmp", "cpu")
    )
    assert "name" in result.stderr
    assert np.load(labels).tolist() == [0, 1, 0, 1]


@pytest.mark.skipif(find_spec("taichi") is None, reason="Taichi is not installed")
def test_solve_falls_back_to_the_variant_that_runs_here(points):
    result = crosskernel("solve", "kmeans", points, "--set=k=2", "--backend=taichi")
    assert "inertia: 4\n" in result.stdout
    assert f"variant: {'tuned' if find_gpu() else 'simple'}\n" in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--set=k=5"], "k=5 is more than the 4 rows"),
        (["--set=kk=2"], 'did you mean "k"'),
        (["--set=k=2", "--backend=numpy", "--set=block_kib=3"], "takes [1024, "),
        (["--backend=opencl"], 'no backend "opencl"'),
        (["--set=k=2", "--output=no/such/folder/labels.csv"], "existing folder"),
        (["--set=k=2", "--output=points.csv"], "would be destroyed"),
    ],
)
def test_solve_refuses_with_the_cause_and_loses_nothing(points, options, cause):
    before = points.read_bytes()
    result = crosskernel("solve", "kmeans", points, *options, cwd=points.parent)
    assert_refused(result, cause)
    assert result.stdout == ""
    assert points.read_bytes() == before


@pytest.mark.skipif(find_gpu() is not None, reason="needs a machine without a GPU")
def test_solve_never_answers_from_kernels_that_were_only_compiled(points):
    assert_refused(crosskernel("solve", "kmeans", points, "--set=k=2", "--backend=cuda"), "GPU")


def test_an_unknown_workload_is_refused(points):
    assert_refused(crosskernel("solve", "kmean", points), 'did you mean "kmeans"')


def test_list_shows_every_workload_with_its_choices():
    text = crosskernel("list").stdout
    for word in (*(f"{name}:" for name in built_in()), "photo*", "host_update", "iterations=100"):
        assert word in text


def test_doctor_names_the_command_that_mends_a_broken_backend(tmp_path, monkeypatch):
    (tmp_path / "taichi.py").write_text("raise ImportError('libfoo.so is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    result = crosskernel("doctor")
    assert result.returncode == 0
    assert "libfoo.so is missing\n               to mend it: pip install taichi" in result.stdout
    assert "NumPy          timed on the CPU" in result.stdout
