"""SRAD's files, in and out, and what it refuses."""

import io

import numpy as np
import pytest
from PIL import Image

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

SRAD = find_workload("srad")
GREY = np.add.outer(np.arange(0, 120, 5), np.arange(0, 128, 4)).astype(np.uint8)
COLOUR = np.dstack([GREY, 255 - GREY, GREY // 2])


def saved(folder, name, values):
    path = folder / name
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        Image.fromarray(values).save(path, quality=100, subsampling=0)
    return path


def solved(path, **settings):
    problem = SRAD.read([path], settings)
    expected = SRAD.oracle(problem)
    return problem, {name: image.astype(np.float32) for name, image in expected.items()}


@pytest.mark.parametrize(
    "content",
    [
        b"P2\n# made by a scanner\n3 2 # width, height\n255\n0 51 102\n153 204 255\n",
        b"P2 3 2 5 0 1 2 3 4 5",
        b"P5\n# made by a scanner\n3 2\n255\n" + bytes([0, 51, 102, 153, 204, 255]),
        b"P5 3 2 65535\n" + (13_107 * np.arange(6)).astype(">u2").tobytes(),
    ],
    ids=["text", "text of six levels", "binary", "binary of 16 bits"],
)
def test_a_pgm_becomes_its_exponential(tmp_path, content):
    (tmp_path / "scan.pgm").write_bytes(content)
    image = SRAD.read([tmp_path / "scan.pgm"], {}).inputs["grey"]
    np.testing.assert_allclose(image, np.exp([[0, 0.2, 0.4], [0.6, 0.8, 1]]), 3e-7)


@pytest.mark.parametrize(
    ("suffix", "pixels", "loss"),
    [("pgm", GREY, 0), ("png", GREY, 0), ("jpg", GREY, 2), ("png", COLOUR, 0), ("jpg", COLOUR, 9)],
    ids=["pgm", "grey png", "grey jpeg", "colour png", "colour jpeg"],
)
def test_no_iterations_give_the_picture_back(tmp_path, suffix, pixels, loss):
    problem, outputs = solved(saved(tmp_path, f"in.{suffix}", pixels), iterations=0)
    SRAD.write(problem, outputs, tmp_path / f"out.{suffix}")
    with Image.open(tmp_path / f"out.{suffix}") as written:
        np.testing.assert_allclose(np.asarray(written, float), pixels, 0, loss)


def test_grey_saved_as_colour_has_the_same_answer(tmp_path):
    grey = SRAD.answer(*solved(saved(tmp_path, "grey.png", GREY)))
    colour = SRAD.answer(*solved(saved(tmp_path, "colour.png", np.dstack([GREY] * 3))))
    assert colour == pytest.approx(grey)
    assert list(grey) == ["mean", "std", "min", "max"]


def test_a_table_is_j_itself_in_and_out(tmp_path):
    (tmp_path / "in.csv").write_text("1,2,4\n3,5,2\n")
    problem, outputs = solved(tmp_path / "in.csv", iterations=1)
    expected = [[1.187146, 2.256105, 3.687648], [2.944013, 4.592707, 2.332381]]
    for name in ("out.csv", "out.npy"):
        SRAD.write(problem, outputs, tmp_path / name)
        np.testing.assert_allclose(SRAD.read([tmp_path / name], {}).inputs["grey"], expected, 1e-6)


@pytest.mark.parametrize(("values", "levels"), [([1e3, 1e4, 1e6], [0, 85, 255]), ([7, 7], [0, 0])])
def test_a_table_is_drawn_from_its_least_value_to_its_greatest(tmp_path, values, levels):
    problem, outputs = solved(saved(tmp_path, "in.npy", [values]), iterations=0)
    SRAD.write(problem, outputs, tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as written:
        assert np.asarray(written).tolist() == [levels]


def test_exhibits_show_the_speckle_going():
    problem = SRAD.make(SRAD.cases["rodinia"], "full", {"height": 130, "width": 700})
    before, after = SRAD.exhibits(problem, SRAD.oracle(problem))
    assert before.title == "Before (the middle 130×512)"
    rough, smooth = (np.asarray(Image.open(io.BytesIO(e.image)), float) for e in (before, after))
    assert rough.shape == smooth.shape == (130, 512)
    assert np.abs(np.diff(smooth)).mean() < np.abs(np.diff(rough)).mean() / 5


@pytest.mark.parametrize("name", ["scan.pgm", "scan.png", "scan.jpg"])
def test_a_truncated_picture_is_refused(tmp_path, name):
    path = saved(tmp_path, name, np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
    path.write_bytes(path.read_bytes()[:2_000])
    with pytest.raises(InputError, match=f"{name}: cut short"):
        SRAD.read([path], {})


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (0, "row 2, column 3 of the values: J is 0, and must be positive"),
        (-1.5, "J is -1.5, and must be positive"),
        (1e-20, "J is 1e-20, and must be from 1e-12 .* rescale"),
        (1e20, r"J is 1e\+20, and must be from"),
        (np.nan, "row 2, column 3: nan is not a finite number"),
    ],
)
def test_a_bad_j_is_refused(tmp_path, value, cause):
    with pytest.raises(InputError, match=cause):
        SRAD.read([saved(tmp_path, "j.npy", [[1, 2, 3], [4, 5, value]])], {})


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("roi", "0-24,0-31", "row 24 is outside the image, which is 24×32; stay within 0-23,0-31"),
        ("roi", "0-23,5-32", "column 32 is outside the image"),
        ("roi", "9-3,0-5", "the rows run backwards; write 3-9"),
        ("roi", "0-5", "expected rows, then columns"),
        ("roi", "-1-5,0-5", "expected rows, then columns"),
        ("lambda", "1.01", "unstable; use one from 0 to 1"),
        ("lambda", "-0.1", "unstable"),
        ("lambda", "nan", "not finite"),
        ("lambda", "inf", "not finite"),
        ("iterations", "-1", ">= 0"),
        ("columns", "1-2", "is for tables; scan.png is a picture"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, key, value, cause):
    with pytest.raises(InputError, match=f"--set {key}.*{cause}"):
        SRAD.read([saved(tmp_path, "scan.png", GREY)], {key: value})


def test_a_case_refuses_a_region_outside_it():
    with pytest.raises(InputError, match="row 127 is outside the image"):
        SRAD.make(SRAD.cases["rodinia"], "tiny", {"roi": "0-127,0-127"})


def test_no_iterations_cannot_be_timed():
    with pytest.raises(InputError, match="nothing to time"):
        SRAD.work(SRAD.make(SRAD.cases["rodinia"], "tiny", {"iterations": 0}))


def test_two_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="one picture or table, not 2"):
        SRAD.read([saved(tmp_path, "scan.png", GREY)] * 2, {})


@pytest.mark.parametrize("name", ["out.txt", "out.csv"])
def test_an_output_that_cannot_hold_the_result_is_refused(tmp_path, name):
    problem, outputs = solved(saved(tmp_path, "in.png", COLOUR), iterations=0)
    with pytest.raises(InputError, match="write a picture"):
        SRAD.write(problem, outputs, tmp_path / name)
