"""Sparse product: matrices and vectors as users save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite, savemat

from crosskernel.io.arrays import write_input
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

SPMV = find_workload("spmv")
MATRIX = np.array([[1.5, 0, -2000], [0, 0, 0], [0, 4, 0], [0, 0, 0]])
Y = [-1998.5, 0, 4, 0]
CLEAN = "%%MatrixMarket matrix coordinate real general\n% a\n4 3 3\n1 1 1.5\n3 2 4\n1 3 -2e3\n"


def market(kind, *lines):
    return "\n".join([f"%%MatrixMarket matrix {kind}", *lines])


def product(*paths, dtype=None):
    return SPMV.oracle(SPMV.read(paths, {}, dtype))["y"].tolist()


def saved(folder, text, name="a.mtx"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


SPELLINGS = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Fortran": CLEAN.replace("-2e3", "-0.2D+04").replace(" 4\n", " +4.\n"),
    "capitals": CLEAN.upper(),
    "loose": "\n" + CLEAN.replace("3 2 4", "\n% é\n 3\t2  4 ").rstrip() + " ",
    "said to be whole": CLEAN.replace("real", "integer"),
    "dense": market("array real general", "4 3", *map(str, MATRIX.T.ravel())),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_matrix_market_however_it_is_spelt(tmp_path, spelling):
    assert product(saved(tmp_path, SPELLINGS[spelling])) == Y


@pytest.mark.parametrize(
    ("kind", "lines", "y", "nonzeros"),
    [
        ("real symmetric", ["2 2 2", "1 1 5", "2 1 3"], [8, 3], 3),
        ("real symmetric", ["2 2 2", "1 1 5", "1 2 3"], [8, 3], 3),
        ("real skew-symmetric", ["2 2 1", "2 1 3"], [-3, 3], 2),
        ("pattern symmetric", ["3 3 2", "2 1", "2 2"], [1, 2, 0], 3),
        ("real general", ["2 5 0"], [0, 0], 0),
        ("real general", ["1 2 3", "1 2 3", "1 1 0", "1 2 4"], [7], 1),
    ],
)
def test_kinds_of_matrix(tmp_path, kind, lines, y, nonzeros):
    problem = SPMV.read([saved(tmp_path, market(f"coordinate {kind}", *lines))], {})
    outputs = SPMV.oracle(problem)
    assert outputs["y"].tolist() == y
    norm = pytest.approx(np.linalg.norm(y))
    assert SPMV.answer(problem, outputs) == {"rows": len(y), "nonzeros": nonzeros, "norm": norm}
    assert any("1 repeat" in note for note in problem.notes) == (y == [7])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "dia", "bsr"])
def test_scipys_own_files(tmp_path, form):
    sparse.save_npz(tmp_path / "a.npz", sparse.coo_array(MATRIX).asformat(form))
    assert product(tmp_path / "a.npz") == Y


def test_arrays_given_in_python(tmp_path):
    assert product(write_input(tmp_path / "a", MATRIX)) == Y
    too_large_for_zeros = sparse.eye_array(300_000, format="lil", dtype=np.int8)
    assert product(write_input(tmp_path / "a", too_large_for_zeros)) == [1] * 300_000


def test_x_from_a_file(tmp_path):
    matrix, x = saved(tmp_path, CLEAN), np.array([2, 0.1, 1])
    np.save(tmp_path / "x.npy", x)
    mmwrite(tmp_path / "x.mtx", x[:, None])
    saved(tmp_path, "x\n2\n0.1\n1\n", "x.csv")
    for name in ("x.npy", "x.mtx", "x.csv"):
        assert product(matrix, tmp_path / name) == [-1997, 0, 0.4, 0]
    with pytest.raises(InputError, match="2×1 numbers, but the matrix has 3 columns"):
        product(matrix, saved(tmp_path, "1.5\n2\n", "x.csv"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "does not start like"),
        (market("coordinate real skew-symmetric", "2 2 2", "1 1 5", "2 1 3"), "on its diagonal"),
        ("1,1,1.5\n", "does not start like"),
        (CLEAN.replace("1.5", "1,5"), 'line 4: "1 1 1,5"'),
        (CLEAN.replace("1.5", "1.5 2"), "line 4"),
        (CLEAN.replace("1.5", "1.5+100"), "line 4"),
        (CLEAN.replace("1.5", "nan"), "line 4"),
        (CLEAN.replace("1.5", "1e999"), "row 1, column 1: inf"),
        (CLEAN.replace("1.5", "1e308").replace("2e3", "1e308"), "row 1.*overflows"),
        (CLEAN.replace("3 2 4", "0 2 4"), "Line 5.*out of bounds"),
        (CLEAN.replace("3 2 4", "3 4 4"), "Line 5.*out of bounds"),
        (CLEAN.replace("4 3 3", "4 3 4"), "4 entries, but it has 3"),
        (CLEAN.replace("4 3 3", "4 3 2"), "2 entries, but it has 3"),
        (CLEAN.replace("4 3 3", "4 3000000000 3"), "too large"),
        (CLEAN.replace("real", "complex"), "complex"),
        (CLEAN.replace("real", "pattern"), "line 4"),
        (market("coordinate real general"), "no line of sizes"),
        (market("coordinate real general", "0 0 0"), "no matrix"),
        (market("array real general", "0 0"), "no matrix"),
        (market("array real symmetric", "2 2", "1", "2"), "3 entries, but it has 2"),
        (market("array real symmetric", "1 3", "1", "2"), "square"),
        (market("coordinate real symmetric", "2 2 2", "1 2 3", "2 1 3"), "one triangle"),
    ],
)
def test_refusals(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"a.mtx.*{cause}"):
        product(saved(tmp_path, text))


def test_an_index_out_of_range_never_reaches_a_kernel(tmp_path):
    matrix = sparse.csr_array(MATRIX)
    matrix.indices[0] = 99
    sparse.save_npz(tmp_path / "a.npz", matrix)
    with pytest.raises(InputError, match=r"a\.npz.*damaged"):
        product(tmp_path / "a.npz")


@pytest.mark.parametrize("value", ["1e+39", "1e-40"])
def test_nothing_is_lost_in_float32(tmp_path, value):
    with pytest.raises(InputError, match="float32 cannot hold"):
        product(saved(tmp_path, CLEAN.replace("1.5", value)), dtype="float32")


@pytest.mark.parametrize(
    ("scale", "x", "dtype", "cause"),
    [
        (1e-30, 1e-30, "float32", "underflow float32.*--dtype=float64"),
        (1e-200, 1e-200, None, "underflow float64"),
        (1e308, 1, None, "norm overflows"),
    ],
)
def test_a_product_out_of_range_is_refused(tmp_path, scale, x, dtype, cause):
    paths = write_input(tmp_path / "a", np.eye(4) * scale), write_input(tmp_path / "x", [x] * 4)
    with pytest.raises(InputError, match=cause):
        product(*paths, dtype=dtype)


def test_matlabs_sparse_matrix_stays_sparse(tmp_path):
    savemat(tmp_path / "a.mat", {"A": sparse.eye_array(300_000, format="csc")})
    assert product(tmp_path / "a.mat") == [1] * 300_000


def test_a_table_is_refused_as_a_table(tmp_path):
    for path in (write_input(tmp_path / "a", pd.DataFrame(MATRIX)), saved(tmp_path, "1 1 5", "a")):
        with pytest.raises(InputError, match=r"list of its entries.*to_numpy"):
            product(path)


def test_y_is_written(tmp_path):
    problem = SPMV.read([saved(tmp_path, CLEAN)], {})
    SPMV.write(problem, SPMV.oracle(problem), tmp_path / "y.csv")
    assert np.loadtxt(tmp_path / "y.csv").tolist() == Y
    with pytest.raises(InputError, match=r"\.npy or \.csv"):
        SPMV.write(problem, SPMV.oracle(problem), tmp_path / "y.mtx")
