"""Settings, types and folders that must mean what the user meant."""

import numpy as np
import pytest
from running import PLANTED
from typer.testing import CliRunner

from crosskernel import kit
from crosskernel.cli import app
from crosskernel.harness import folders
from crosskernel.harness.options import make_options
from crosskernel.harness.planning.plan import plan, validate
from crosskernel.harness.studies.sweep import Sweeper
from crosskernel.harness.studies.tuning import tuning_session
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.model.problem import empty
from crosskernel.system.errors import InputError

KNOBS = """TUNABLE = {"rows": (4, 8), "note": (1, 2), "block": (16, 32)}
def run(job):
    job.arrays.y[...] = job.arrays.x * 1e-6
"""


@pytest.fixture
def shadowed(tmp_path):
    """Its launch parameters are named like its extent `rows` and its parameter `note`."""
    (folder := tmp_path / "shadowed").mkdir()
    (folder / "workload.py").write_text((PLANTED / "workload.py").read_text("utf-8"), "utf-8")
    (folder / "numpy_tuned.py").write_text(KNOBS)
    return find_workload(str(folder))


def options(*settings):
    return make_options(settings=settings, variant=["tuned"], size="tiny")


@pytest.mark.parametrize(
    ("settings", "tuning"),
    [
        (["rows=8", "note=7-10", "block=32"], {"block": 32}),
        (["rows=5", "launch.rows=8", "launch.block=32"], {"rows": 8, "block": 32}),
    ],
)
def test_a_launch_parameter_never_shadows_a_workloads_setting(shadowed, settings, tuning):
    validate([shadowed], options(*settings))
    (item,) = plan(shadowed, options(*settings))
    assert item.tuning == tuning
    (item,) = tuning_session(shadowed, options(*settings), "", print).planned_rows
    assert item.tuning == tuning


def test_a_sweep_tells_an_extent_from_a_launch_parameter(shadowed):
    sweeper = Sweeper(shadowed, options(), ["launch.rows=4,8", "rows=5,6"], "", print)
    found = [(i.options.settings["rows"], i.tuning["rows"]) for i in sweeper.session.planned_rows]
    assert found == [(5, 4), (6, 4), (5, 8), (6, 8)]


def test_solve_gives_columns_to_the_table(tmp_path):
    np.savetxt(table := tmp_path / "t.csv", np.random.default_rng(0).random((40, 5)), delimiter=",")
    words = ["solve", "em", str(table), "--backend=numpy", "--set=columns=2-3", "--set=k=1"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0 and "backend: numpy" in result.stdout
    validate([find_workload("em")], make_options(inputs=[table], settings=["columns=2-3"]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run kmeans --size=tiny --size small", "--size is given 2 times"),
        ("run kmeans --threads=1 --threads=2", "--threads is given 2 times"),
        ("run kmeans --set=k=2 --set=k=3", 'as "2" and as "3"'),
        ("run transpose --set=tile=32 --set=launch.tile=64", "one setting"),
        ("solve kmeans x.csv --backend=numpy --backend=taichi", "--backend is given 2 times"),
        ("report x --format=html --format=latex", "--format is given 2 times"),
        ("sweep kmeans --over=k=2,4 --over=k=8", "vary k"),
        ("sweep kmeans --over=size --over=rows=8,9", "vary rows"),
    ],
)
def test_a_repeated_value_is_never_dropped(words, cause):
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(app, words.split(), catch_exceptions=False)


def test_of_two_runs_that_found_a_folder_unused_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "require_unused", lambda folder: None)  # Both looked first.
    assert folders.claim_folder(tmp_path / "out") == tmp_path / "out"
    with pytest.raises(InputError, match="never overwrites"):
        folders.claim_folder(tmp_path / "out")


class Foreign:
    """As torch, Triton and Taichi print their types."""

    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


SPELLINGS = [np.float64, np.dtype(">f8"), float, "f8", "double"]


@pytest.mark.parametrize("dtype", [*SPELLINGS, *map(Foreign, ["torch.float64", "fp64", "f64"])])
def test_a_type_has_many_spellings(dtype):
    assert kit.Buffer((2, 3), dtype) == kit.Buffer((2, 3), "float64")
    assert empty(2, dtype).dtype == np.float64
    transfers = find_backends()["numpy"].open(1).transfers("native")
    fetched = Job(None, {}, {}, None, transfers).fetch(np.array([0.1]), dtype)
    assert fetched.tolist() == [0.1]


def test_a_shape_has_many_spellings():
    assert kit.Buffer([2, 3]).shape == kit.Buffer(np.array([2, 3])).shape == (2, 3)
    assert kit.Buffer(5).shape == kit.Buffer(np.int64(5)).shape == (5,)
    with pytest.raises(InputError, match="too large"):
        kit.Buffer(np.int32([65536, 65536]))
    with pytest.raises(ValueError, match="negative"):
        kit.Buffer(-1)
