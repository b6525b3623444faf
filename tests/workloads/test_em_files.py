"""EM on the host: files in and out, refusals, parts of a problem, ranks and peers."""

import csv
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from em_problems import EM, ROWS, blobs, problem_of
from PIL import Image
from support import assert_right, definition_of, implementations

from crosskernel.harness.measuring.call import Call
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.implementation import Program
from crosskernel.system.errors import InputError, Unavailable
from crosskernel.system.modules import import_file


@pytest.fixture
def fitted(tmp_path):
    """Two groups far apart, whose rows alternate."""
    points = blobs(2) + 40 * (np.arange(ROWS) % 2)[:, None]
    path = tmp_path / "points.csv"
    np.savetxt(path, points, delimiter=",", header="cost in $^$,mass", comments="")
    problem = EM.read([path], {"k": "2"})
    return problem, EM.oracle(problem)


@pytest.mark.parametrize(
    ("points", "settings", "words"),
    [
        (blobs(2, rows=5), {}, "k=8 is more than the 5 rows; use --set k=5"),
        (blobs(2), {"k": "0"}, "--set k=0"),
        (blobs(2), {"covariance": "tied"}, "choose from diag, full"),
        (blobs(2), {"iterations": "0"}, "--set iterations=0"),
        (blobs(2), {"reg": "0"}, "--set reg=0"),
        (blobs(2), {"reg": "nan"}, "--set reg=nan"),
        (blobs(2) * 1e15, {}, "rescale the data"),
        (blobs(2) * 1e10, {"reg": "1e-20"}, "use --set reg="),
        (np.ones((2, 50_000)), {"k": "2"}, "use --set covariance=diag"),
    ],
)
def test_refusals(tmp_path, points, settings, words):
    np.save(tmp_path / "points.npy", points)
    with pytest.raises(InputError) as refusal:
        EM.read([tmp_path / "points.npy"], settings)
    assert words in str(refusal.value)


def test_the_rows_of_several_files_are_stacked(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv")]
    for path, text in zip(paths, ("x,y\n1,2\n", "x,y\n3,4\n", "x,z\n5,6\n"), strict=True):
        path.write_text(text)
    assert EM.read(paths[:2], {"k": "1"}).inputs["points"].tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="stacked files need the same columns"):
        EM.read(paths, {"k": "1"})


def test_triton_names_its_limit(pool):
    (simple,) = (one for one in implementations("em") if one.name == "triton_simple")
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    with pytest.raises(Unavailable, match="limit of 128"):
        pool.compute(EM, simple, problem_of(blobs(129)))


def test_the_answer_and_the_npz_agree(fitted, tmp_path):
    answer = EM.answer(*fitted)
    assert list(answer) == ["log_likelihood", "weights", "means", "covariances"]
    EM.write(*fitted, tmp_path / "mixture.npz")
    with np.load(tmp_path / "mixture.npz") as saved:
        assert saved["log_likelihoods"][-1] == answer.pop("log_likelihood")
        assert saved["covariances"].shape == (2, 2, 2)
        assert all(saved[key].tolist() == value for key, value in answer.items())


def test_the_csv_gives_each_row_its_component(fitted, tmp_path):
    EM.write(*fitted, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as text:
        header, *rows = csv.reader(text)
    assert header == ["cost in $^$", "mass", "component", "share"]
    assert [row[2:] for row in rows] == [[str(i % 2), "1.0"] for i in range(ROWS)]


def test_the_picture_shows_both_components(fitted, tmp_path):
    (exhibit,) = EM.exhibits(*fitted)
    EM.write(*fitted, tmp_path / "out.png")
    pixels = np.asarray(Image.open(io.BytesIO(exhibit.image)).convert("RGB"), int)
    assert np.array_equal(pixels, Image.open(tmp_path / "out.png"))
    warmth = pixels[..., 0] - pixels[..., 2]
    blue, orange = (np.argwhere(sign * warmth > 60).mean(axis=0) for sign in (-1, 1))
    assert blue[1] + 100 < orange[1] and blue[0] > orange[0] + 100


@pytest.mark.parametrize("name", ["out.png", "out.txt"])
def test_what_cannot_be_written_is_refused(tmp_path, name):
    problem = problem_of(blobs(1))
    with pytest.raises(InputError, match=r"write \.npz, \.csv"):
        EM.write(problem, EM.oracle(problem), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_work_and_its_parts():
    problem = EM.make(EM.cases["million"], "small", {})
    whole, part = (EM.work(p) for p in (problem, EM.shrink(problem, 1 / 8)))
    assert (whole.reduction_bytes, whole.uses_per_byte) == (4 * 16 * (1 + 8 + 36), 2 * 16 * 20)
    assert (2 * part.flops_per_step, 4 * part.steps) == (whole.flops_per_step, whole.steps)
    assert len(EM.shrink(problem, 2**-20).inputs["points"]) == 4_096


@pytest.mark.parametrize("variant", ["simple", "tuned"])
def test_unequal_shards_merge_into_the_whole_answer(variant):
    problem, module = problem_of(blobs(3)), import_file(EM.folder / f"numpy_{variant}.py")
    shards = np.split(problem.inputs["points"], [1])
    barrier, offered = threading.Barrier(2, timeout=60), {}

    def run(rank):
        def merge(array):
            offered[rank] = array.copy()
            barrier.wait()
            array[:] = offered[0] + offered[1]
            barrier.wait()

        shard = definition_of(EM).fitting(shards[rank], problem.params, problem.inputs["start"])
        tuning = {key: values[0] for key, values in module.TUNABLE.items()}
        device, program = find_backends()["numpy"].open(1), Program(module.run, module.scratch)
        call = Call(device, "native", shard, program, tuning)
        call.job.merge, call.job.rank, call.job.ranks = merge, rank, 2
        call.set_up()
        call.whole()
        return call.outputs

    with ThreadPoolExecutor(2) as ranks:
        for outputs in ranks.map(run, range(2)):
            assert_right(EM, problem, outputs)


@pytest.mark.parametrize("covariance", ["full", "diag"])
@pytest.mark.parametrize("peer", EM.peers(), ids=lambda peer: peer.name)
def test_peers_do_the_same_steps(compute, peer, covariance):
    problem = problem_of(blobs(3), covariance=covariance, iterations=4)
    assert_right(EM, problem, compute(EM, peer, problem))


@pytest.mark.parametrize("name", ["torch", "torch-compile"])
@pytest.mark.parametrize("covariance", ["full", "diag"])
def test_torch_adds_up_whole_slabs_and_a_ragged_one(compute, name, covariance):
    problem = problem_of(blobs(3, rows=2_500), covariance=covariance)
    (peer,) = (peer for peer in EM.peers() if peer.name == name)
    check = EM.check(problem, compute(EM, peer, problem), EM.oracle(problem))
    assert check.passed, check.detail
