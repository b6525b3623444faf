"""MRI's files: what is read, what is refused, and what is written."""

import json

import numpy as np
import pytest
from mri_problems import MRI, complex_of, parboil_bytes, scan_of
from running import assert_refused, crosskernel

from crosskernel.io.pictures import read_image, write_image
from crosskernel.system.errors import InputError

TABLE = "kx,ky,re,im\n1,2,3,4\n-2,0.5,5,6\n"
K, VOXELS, PHI = [[1, 2, 3], [4, 5, 6]], [[0, 0, 0], [0.25, 0, 0], [0, 0.5, 0]], [[1, 0], [0, 2]]
PARBOIL = parboil_bytes(K, VOXELS, PHI)


@pytest.fixture
def read(tmp_path):
    def read(content, name="scan.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return MRI.read([tmp_path / name], settings)

    return read


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (TABLE, {}),
        ("1 2 3 4\n-2 0.5 5 6\n", {}),
        ("IM,t,Re,ky,kx\n4,9,3,2,1\n6,9,5,0.5,-2\n", {}),
        ("kx,ky,kz,re,im\n1,2,0,3,4\n-2,0.5,0,5,6\n", {}),
        ("u,v,real,imag\n1,2,3,4\n-2,0.5,5,6\n", {}),
        ("ky,kx,t,re,im\n1,2,9,3,4\n-2,0.5,9,5,6\n", {"columns": "ky,kx,re,im"}),
        (TABLE.encode("utf-16"), {}),
    ],
)
def test_tables_as_people_save_them(read, text, settings):
    problem = read(text, grid=4, **settings)
    assert problem.inputs["k"].tolist() == [[1, 2, 0], [-2, 0.5, 0]]
    assert problem.inputs["data"].tolist() == [[3, 4], [5, 6]]
    assert problem.inputs["phi"].tolist() == [[1, 0]] * 2
    assert problem.shape == "4×4, 2 samples"


def test_binary_tables_in_three_dimensions(read, tmp_path):
    values = np.arange(10, dtype="<f4").reshape(2, 5)
    np.save(tmp_path / "scan.npy", values)
    rodinia = read(np.array([2, 5], "<i4").tobytes() + values.tobytes(), "scan.bin", grid=16)
    for problem in (rodinia, MRI.read([tmp_path / "scan.npy"], {"grid": 16})):
        assert problem.inputs["k"].tolist() == [[0, 1, 2], [5, 6, 7]]
        assert problem.shape == "16×16×16, 2 samples"


@pytest.mark.parametrize(
    ("rows", "note"),
    [("100,0,1,1", "use --set grid=200"), ("0.5,0,1,1", "cycles per field"), ("32,0,1,1", None)],
)
def test_k_in_other_units_is_pointed_out(read, rows, note):
    notes = read(f"kx,ky,re,im\n{rows}\n").notes
    assert note in notes[0] if note else not notes


def test_parboils_q_by_hand(read):
    problem = read(PARBOIL, "input")
    expected = MRI.oracle(problem)
    np.testing.assert_allclose(complex_of(expected["q"]), [5, 4 + 1j, -3], atol=1e-12)
    assert MRI.answer(problem, expected)["q_norm"] == pytest.approx(51**0.5)


@pytest.mark.parametrize("name", ["scan.bin", "scan"])
def test_parboil_cut_anywhere_is_refused(read, name):
    for length in range(2, len(PARBOIL)):
        with pytest.raises(InputError, match="cut short"):
            read(PARBOIL[:length], name)


@pytest.mark.parametrize(
    ("content", "name", "settings", "cause"),
    [
        (TABLE[:-5], "scan.csv", {}, "line 3"),
        (TABLE[:-2], "scan.csv", {}, "line 3"),
        ("", "scan.csv", {}, "empty"),
        ("1,2,3\n4,5,6\n", "scan.csv", {}, "a scan needs kx, ky, re, im"),
        ("kx,ky,kz,re\n1,2,3,4\n", "scan.csv", {}, "the columns are kx, ky, kz, re"),
        ("kx,ky,re,im\n1,2,nan,4\n", "scan.csv", {}, "line 2"),
        ("kx,ky,re,im\n1e6,2,3,4\n", "scan.csv", {}, "loses the phase"),
        ("kx,ky,re,im\n1,2,3e20,4\n", "scan.csv", {}, "rescale"),
        ("kx,ky,re,im\n1,2,3e-20,0\n", "scan.csv", {}, "rescale"),
        (TABLE, "scan.csv", {"lambda": "-1"}, "lambda=-1"),
        (TABLE, "scan.csv", {"lambda": "nan"}, "lambda=nan"),
        (TABLE, "scan.csv", {"grid": "1"}, "grid=1"),
        (TABLE, "scan.csv", {"prior": "anatomy"}, "or an existing file"),
        ("1,2,3,4,5\n", "scan.csv", {"grid": "4096"}, "grid=4096 needs"),
        ("1,2,3,4,5\n", "scan.csv", {"grid": "4096", "reconstruct": "false"}, "an array of"),
        (PARBOIL[:-4], "scan.bin", {}, "2 samples and 3 voxels take 84 bytes, and it has 80"),
        (PARBOIL + bytes(4), "scan.bin", {}, "too long"),
        (bytes(8), "scan.bin", {}, "0 samples"),
        (PARBOIL[:-4] + np.float32("inf").tobytes(), "scan.bin", {}, "entry 2 of φ's imaginary"),
        (PARBOIL, "scan.bin", {"lambda": "3"}, "--set lambda is for tables"),
    ],
)
def test_bad_input_is_refused_with_the_cause(read, content, name, settings, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name, **settings)


def test_a_truncated_array_is_refused(read, tmp_path):
    np.save(tmp_path / "whole.npy", np.ones((9, 4)))
    with pytest.raises(InputError, match="cut short"):
        read((tmp_path / "whole.npy").read_bytes()[:-8], "scan.npy")


@pytest.mark.parametrize("name", ["step.png", "step.npy", "step.csv"])
def test_a_reference_switches_off_differences_across_its_edges(read, tmp_path, name):
    step, path = np.array([[0, 1, 200]] * 3), tmp_path / name
    save = {".png": write_image, ".npy": np.save}.get(path.suffix, np.savetxt)
    save(path, step)
    down, across = read(TABLE, grid=3, prior=str(path)).inputs["links"].tolist()
    assert (down, across) == ([[1, 1, 1], [1, 1, 1], [0, 0, 0]], [[1, 0, 0]] * 3)
    with pytest.raises(InputError, match="is 3×3, but the grid is 4×4"):
        read(TABLE, grid=4, prior=str(path))


def test_a_reference_with_holes_is_refused(read, tmp_path):
    np.save(tmp_path / "holes.npy", np.full((4, 4), np.nan))
    with pytest.raises(InputError, match="finite"):
        read(TABLE, grid=4, prior=str(tmp_path / "holes.npy"))


def test_what_is_written(tmp_path):
    flat, solid = scan_of(30, 6, 2), scan_of(30, 6, 3, reconstruct=False)
    outputs = MRI.oracle(flat)
    for name in ("image.npy", "image.csv", "image.png"):
        MRI.write(flat, outputs, tmp_path / name)
    image = complex_of(outputs["image"])
    np.testing.assert_allclose(np.load(tmp_path / "image.npy"), image, 1e-6)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "image.csv", delimiter=","), abs(image), 1e-6)
    grey = 255 * abs(image) / abs(image).max()
    np.testing.assert_allclose(read_image(tmp_path / "image.png"), grey, atol=0.501)
    MRI.write(solid, MRI.oracle(solid), tmp_path / "fhd.npy")
    assert np.load(tmp_path / "fhd.npy").shape == (6, 6, 6)
    with pytest.raises(InputError, match=r"write \.npy or a picture"):
        MRI.write(solid, MRI.oracle(solid), tmp_path / "fhd.csv")
    assert not (tmp_path / "fhd.csv").exists()


def test_solve_from_the_command_line(tmp_path):
    """One sample at k = 0 makes F^H F all ones, so each of 16 voxels is (3 + 4i)/(16 + λ)."""
    (tmp_path / "scan.csv").write_text("kx,ky,re,im\n0,0,3,4\n")
    options = ("--set=grid=4", "--set=lambda=4", "--backend=numpy", "--json")
    answer = json.loads(crosskernel("solve", "mri", "scan.csv", *options, cwd=tmp_path).stdout)
    assert (answer["fhd_norm"], answer["image_norm"]) == pytest.approx((20, 1), 1e-5)
    (tmp_path / "cut.bin").write_bytes(PARBOIL[:40])
    assert_refused(crosskernel("solve", "mri", "cut.bin", cwd=tmp_path), "cut.bin: cut short")
