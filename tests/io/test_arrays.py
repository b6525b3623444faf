import io
import struct

import numpy as np
import pytest

CLEAN = np.arange(12, dtype=np.float32).reshape(4, 3)


def npy(array):
    saved = io.BytesIO()
    np.save(saved, array)
    return saved.getvalue()


def npz(**arrays):
    saved = io.BytesIO()
    np.savez_compressed(saved, **arrays)
    return saved.getvalue()


def rodinia(array):
    return struct.pack("<ii", *array.shape) + array.tobytes()


SAME = {
    "clean": npy(CLEAN),
    "strided": npy(np.repeat(CLEAN, 2, axis=1)[:, ::2]),
    "fortran": npy(np.asfortranarray(CLEAN)),
    **{dtype: npy(CLEAN.astype(dtype)) for dtype in ("f2", "f8", ">f4", "i8", ">i2", "u1")},
    "structured": npy(np.rec.fromarrays([*CLEAN.T, list("abcd")], names="x,y,z,kind")),
    "npz": npz(points=CLEAN),
    "rodinia": rodinia(CLEAN),
}
BAD = {
    "pickled": npy(np.array([{}], dtype=object)),
    "complex": npy(CLEAN * 1j),
    "text": npy(np.array(["a"])),
    "3-D": npy(np.zeros((2, 2, 2))),
    "0-D": npy(np.float32(1)),
    "empty": npy(np.zeros((0, 3))),
    "row 2, column 1: 1e+300 is too large": npy(np.array([1, 1e300])),
    "row 1, column 2: nan is not a finite": npy(np.array([[1, np.nan]])),
    "cut short: an array of shape (4, 3)": npy(CLEAN)[:-4],
    "cut short or damaged": npz(points=CLEAN)[:-30],
    "announces 4×3": rodinia(CLEAN)[:-4],
    '"a", "b" with --set array=': npz(a=CLEAN, b=CLEAN),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_any_layout_gives_the_clean_values(read, content):
    values = read(content, "points.bin").values
    assert values.tolist() == CLEAN.tolist()
    assert type(values) is np.ndarray and values.dtype == np.float32
    assert values.flags.c_contiguous and values.flags.writeable


@pytest.mark.parametrize("expected", BAD)
def test_refused(refusal, expected):
    assert expected in refusal(BAD[expected], "points.bin")


def test_one_dimension_is_one_column(read):
    assert read(npy(np.arange(3)), "v.npy").values.tolist() == [[0], [1], [2]]


def test_choosing_an_array_and_columns(read):
    table = read(npz(a=-CLEAN, b=CLEAN), "v.npz", array="b", columns="3,1")
    assert (table.values.tolist(), table.names) == (CLEAN[:, [2, 0]].tolist(), ("3", "1"))


def test_dropping_rows(read):
    table = read(npy(np.array([[1, 2], [np.inf, 3], [4, 5]])), "v.npy", missing="drop")
    assert table.values.tolist() == [[1, 2], [4, 5]]
    assert table.notes == ("v.npy: dropped 1 row with an empty or non-finite cell (row 2)",)
