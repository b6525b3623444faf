"""Reading k-means' inputs, refusing bad ones, and writing its answers."""

import numpy as np
import pytest
from kmeans_problems import KMEANS, blobs
from numpy.testing import assert_array_equal
from support import definition_of

from crosskernel.io.pictures import read_image, write_image
from crosskernel.system.errors import InputError

POINTS = "x,y\n0,0\n0,2\n9,0\n9,2\n"


@pytest.fixture
def read(tmp_path):
    def read(text, centres=None, **settings):
        (tmp_path / "points.csv").write_text(text)
        if centres is not None:
            (tmp_path / "centres.csv").write_text(centres)
            settings["init"] = str(tmp_path / "centres.csv")
        return KMEANS.read([tmp_path / "points.csv"], settings)

    return read


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (POINTS, {"k": 5}, "k=5 is more than the 4 rows; use --set k=4"),
        (POINTS, {"k": 0}, "--set k=0"),
        ("", {}, "points.csv.*empty"),
        ("x,y\n1,2\n3,nan\n5,6\n", {"k": 1}, 'points.csv line 3, column "y"'),
        (POINTS, {"init": "random"}, 'not "distinct", "first", "kmeans\\+\\+" or an existing file'),
        (POINTS, {"centres": "1,2,3\n4,5,6\n"}, "has 3 columns, but the points have 2"),
        (POINTS, {"centres": "1,2\n4,5\n", "k": 3}, "has 2 centres, but k=3"),
        (POINTS, {"centres": "1,2\n" * 5}, "put fewer centres in .*centres.csv"),
        (POINTS, {"centres": "1,2\n3,inf\n"}, "centres.csv line 2"),
        (POINTS, {"centres": ""}, "centres.csv.*empty"),
        (POINTS, {"centres": "1,2\n3,1e20\n"}, "points and centres spans 1e\\+20"),
        ("x\n0\n2e14\n", {"k": 1}, "spans 2e\\+14.*rescale"),
        ("x\n0\n5e-13\n", {"k": 1}, "spans 5e-13.*rescale"),
        ("x\n0\n5e-30\n", {"centres": "0\n1\n"}, "spans 5e-30.*rescale"),
    ],
)
def test_refusals_name_the_cause(read, text, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(text, **settings)


@pytest.mark.parametrize("row", [0, 700, 1_499])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-1e15, "rescale")])
def test_a_bad_value_is_found_anywhere_in_an_array(row, value, cause):
    points = blobs(3, rows=1_500)
    points[row, 2] = value
    with pytest.raises(InputError, match=cause):
        definition_of(KMEANS).clustering(points, KMEANS.params_type())


def test_a_file_of_centres_sets_k(read):
    assert read(POINTS, "1,1\n8,1\n").inputs["start"].tolist() == [[1, 1], [8, 1]]


def test_kmeans_plus_plus_is_seeded_and_spreads_out_far_from_the_origin(read):
    text = "\n".join(str(1e6 + 50 * (row // 20) + row % 20 / 8) for row in range(60))
    starts = [read(text, k=3, init="kmeans++", seed=seed).inputs["start"] for seed in (1, 1, 2)]
    assert starts[0].tolist() == starts[1].tolist() != starts[2].tolist()
    assert sorted((starts[0].ravel() - starts[0].min() + 25) // 50) == [0, 1, 2]


def test_files_are_stacked_only_if_their_columns_agree(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.csv")]
    for path, text in zip(paths, (POINTS, "x,y\n5,5\n", "x,z\n5,5\n"), strict=True):
        path.write_text(text)
    assert KMEANS.read(paths[:2], {"k": 5}).inputs["points"][-2:].tolist() == [[9, 2], [5, 5]]
    with pytest.raises(InputError, match="the same columns"):
        KMEANS.read(paths[::2], {"k": 2})


LAYOUTS = {
    "strided": lambda points: np.repeat(points, 2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "float64": lambda points: points.astype(np.float64),
    "big-endian": lambda points: points.astype(">f4"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_reaches_the_kernels_as_a_clean_array(tmp_path, layout):
    clean = blobs(4).astype(np.float32)
    np.save(tmp_path / "points.npy", LAYOUTS[layout](clean))
    from_file = KMEANS.read([tmp_path / "points.npy"], {})
    from_memory = definition_of(KMEANS).clustering(LAYOUTS[layout](clean), KMEANS.params_type())
    for problem in (from_file, from_memory):
        for array, expected in zip(problem.inputs.values(), (clean, clean[:8]), strict=True):
            assert (array.dtype, array.strides) == (expected.dtype, expected.strides)
            assert_array_equal(array, expected)


def write(problem, path):
    KMEANS.write(problem, KMEANS.oracle(problem), path)


def test_labels_are_written_beside_their_points_or_alone(read, tmp_path):
    problem = read("x,y\n0.1,0\n9,0\n0,2\n9,2.5\n", k=2)
    write(problem, tmp_path / "out.csv")
    write(problem, tmp_path / "out.npy")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["x,y,cluster", "0.1,0,0", "9,0,1", "0,2,0", "9,2.5,1"]
    assert np.load(tmp_path / "out.npy").tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("tint", [np.array(1), np.array([1, 0.5, 0])], ids=["grey", "colour"])
def test_a_picture_is_written_in_its_centres_colours(tmp_path, tint):
    write_image(tmp_path / "in.png", np.multiply.outer([[10, 200, 20], [30, 220, 240]], tint))
    write(KMEANS.read([tmp_path / "in.png"], {"k": 2}), tmp_path / "out.png")
    expected = np.multiply.outer([[20, 220, 20], [20, 220, 220]], tint)
    assert_array_equal(read_image(tmp_path / "out.png"), expected)


@pytest.mark.parametrize("name", ["out.png", "out.xlsx"])
def test_other_outputs_are_refused(read, tmp_path, name):
    with pytest.raises(InputError, match=r"write \.csv, \.npy or, from one picture"):
        write(read(POINTS, k=2), tmp_path / name)
    assert not (tmp_path / name).exists()
