"""Tables far from the origin, in small units, with repeats or with gaps, against float64."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

import crosskernel
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

YEAR_S = 3e7


@pytest.fixture
def solve(compute, tmp_path):
    def solve(name, *inputs, output=None, **settings):
        paths = []
        for number, given in enumerate(inputs):
            paths.append(tmp_path / (given if isinstance(given, str) else f"{number}.csv"))
            if not isinstance(given, str):
                pd.DataFrame(given).add_prefix("x").to_csv(paths[-1], index=False)
        workload = find_workload(name)
        problem = workload.read(paths, {key: str(value) for key, value in settings.items()})
        outputs = compute(workload, workload.implementations(["numpy"])[0], problem)
        if output:
            workload.write(problem, outputs, tmp_path / output)
        return workload.answer(problem, outputs)

    return solve


def groups(*means, rows=120, columns=2):
    noise = np.random.default_rng(0).standard_normal((rows, columns))
    return noise + np.resize(means, rows)[:, None]


@pytest.mark.parametrize(
    "points",
    [groups(0, 5) + 1.7e9, groups(0, 5) * 1e-5 + [48.1, -11.5], groups(0, YEAR_S) + 1.7e9],
    ids=["times", "degrees", "two bursts"],
)
def test_kmeans_gives_the_float64_answer(solve, points):
    answer, moved = solve("kmeans", points, k=2), points - points[0]
    labels = KMeans(2, init=moved[:2], tol=0).fit(moved).labels_
    centres = np.array([moved[labels == label].mean(axis=0) for label in (0, 1)])
    inertia = ((moved - centres[labels]) ** 2).sum()
    assert answer["sizes"] == np.bincount(labels).tolist()
    assert_allclose(answer["inertia"], inertia, 1e-5)
    assert_allclose(answer["centres"] - points[0], centres, 0, 1e-5 * inertia**0.5)


def test_nanoseconds_and_a_file_of_centres_keep_every_digit(solve, tmp_path):
    times = 1_700_000_000_000_000_000 + np.array([1, 3, 11, 13, 15])
    (tmp_path / "start.csv").write_text(f"t\n{times[4]}\n{times[0]}\n")
    answer = solve("kmeans", times, init=tmp_path / "start.csv")
    assert (answer["sizes"], answer["inertia"]) == ([3, 2], 10)
    assert solve("knn", times, query=times[2] - 1, k=1) == {"indices": [[2]], "distances": [[1]]}


@pytest.mark.parametrize("apart", [0, 3e3])
def test_knn_gives_the_float64_answer(solve, apart):
    points = groups(0, apart, rows=150) + np.array([5e5, 5.4e6])
    answer = solve("knn", points[:130], points[130:], k=3)
    distances, indices = KDTree(points[:130]).query(points[130:], 3)
    assert answer["indices"] == indices.tolist()
    assert_allclose(answer["distances"], distances, 2e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1.7e9), (1e-4, 0), (1e-7, 3)])
def test_em_gives_the_same_mixture_in_any_units(solve, scale, offset):
    plain, answer = (solve("em", p, k=2) for p in (groups(0, 6), groups(0, 6) * scale + offset))
    assert_allclose((np.array(answer["means"]) - offset) / scale, plain["means"], 0, 1e-4)
    assert_allclose(np.array(answer["covariances"]) / scale**2, plain["covariances"], 0, 1e-4)


def test_a_default_reg_that_swamps_a_component_is_refused_and_a_set_one_is_kept(solve):
    points = groups(0, 1e4) * 1e-4
    with pytest.raises(InputError, match="the default reg of 1e-06 would distort; use --set reg="):
        solve("em", points, k=2)
    assert_allclose(solve("em", points, k=2, reg=1e-6)["covariances"][0][0][0], 1e-6, 0.02)


@pytest.mark.parametrize(("name", "k", "files"), [("kmeans", 4, 1), ("em", 2, 1), ("knn", 3, 2)])
def test_what_float32_cannot_hold_even_centred_is_refused(solve, name, k, files):
    with pytest.raises(InputError, match="float32 cannot tell"):
        solve(name, *[groups(0, YEAR_S) + 1.7e9] * files, k=k)


def test_run_refuses_it_too(tmp_path):
    points = groups(0, YEAR_S) + 1.7e9
    with pytest.raises(InputError, match="float32 cannot tell"):
        crosskernel.run(
            "knn", points, points, backend="numpy", check_only=True, report_dir=tmp_path, quiet=True
        )


def test_the_default_start_is_distinct_rows(solve):
    points = np.repeat([0.0, -0.0, 5, 9], [300, 2, 3, 4])
    assert solve("kmeans", points, k=3)["sizes"] == [302, 3, 4]
    assert solve("kmeans", points, k=4)["sizes"] == [302, 3, 4, 0]
    assert solve("kmeans", points, k=3, init="first", iterations=1)["sizes"] == [309, 0, 0]
    assert_allclose(solve("em", points, k=3)["means"], [[0], [5], [9]], 0, 1e-3)
    assert np.ptp(solve("em", points, k=3, init="first")["means"]) == 0


GAPPY = [
    "name,cluster,t",
    '"Åse, B",a,1700000000.10',
    "-,b,",
    "007x,c,1700000900.25",
    "=1+1,d,1700000001.50",
]


@pytest.mark.parametrize(
    ("name", "files", "k", "added"),
    [
        ("kmeans", 1, 2, ["cluster_", "0", "", "1", "0"]),
        ("em", 1, 2, ["component,share", "0,1.0", ",", "1,1.0", "0,1.0"]),
        ("knn", 2, 1, ["query,rank,index,distance", "0,0,0,0.0", ",,,", "2,0,2,0.0", "3,0,3,0.0"]),
    ],
)
def test_every_row_and_column_is_written_back(solve, tmp_path, name, files, k, added):
    (tmp_path / "in.csv").write_text("\n".join(GAPPY), encoding="utf-8")
    solve(name, *["in.csv"] * files, k=k, missing="drop", output="out.csv")
    expected = [f"{row},{more}".replace("=", "'=") for row, more in zip(GAPPY, added, strict=True)]
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines() == expected


def test_arrays_and_lists_have_a_place_for_a_dropped_row(solve, tmp_path):
    (tmp_path / "in.csv").write_text("\n".join(GAPPY), encoding="utf-8")
    solve("kmeans", "in.csv", k=2, missing="drop", output="out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [0, -1, 1, 0]
    assert solve("knn", "in.csv", "in.csv", k=1, missing="drop")["indices"] == [[0], [], [2], [3]]


def test_a_worker_is_not_sent_the_table(tmp_path):
    np.save(tmp_path / "points.npy", groups(0, 5))
    problem = find_workload("kmeans").read([tmp_path / "points.npy"], {})
    assert pickle.loads(pickle.dumps(problem.context))["source"] is None


_LEVELS = np.random.default_rng(0).integers(4096, size=(6, 7))


@pytest.mark.parametrize(
    ("suffix", "pixels"),
    [
        ("tif", np.float32(_LEVELS / 4095)),
        ("tif", np.float32(1040 + _LEVELS * 896 / 4095)),
        ("png", np.uint16(_LEVELS)),
    ],
    ids=["0-1", "1040-1936", "12 bits"],
)
def test_a_deep_picture_comes_back(solve, tmp_path, suffix, pixels):
    Image.fromarray(pixels).save(tmp_path / f"in.{suffix}")
    solve("srad", f"in.{suffix}", iterations=0, output=f"out.{suffix}")
    assert_allclose(Image.open(tmp_path / f"out.{suffix}"), pixels, 0, 1e-6 * pixels.max())
    solve("kmeans", f"in.{suffix}", k=pixels.size, output=f"out.{suffix}")
    assert_array_equal(Image.open(tmp_path / f"out.{suffix}"), pixels)
