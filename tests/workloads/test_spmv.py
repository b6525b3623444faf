"""Sparse product: every implementation on awkward rows, the cases' matrices, and the check."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from perturbing import assert_perturbs
from scipy import sparse
from support import assert_right, definition_of, implementations, needs_gpu, on_every_implementation

from crosskernel.model.catalogue import find_workload

SPMV = find_workload("spmv")
everywhere = on_every_implementation("spmv")
TUNED = [one for one in implementations("spmv") if one.variant == "tuned"]


def with_lengths(lengths, dtype="float64"):
    """Small whole numbers, none of them zero, so that every sum is exact and every term matters."""
    rng, starts = np.random.default_rng(0), np.cumsum([0, *lengths])
    columns = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    values, x = (rng.choice([-2, -1, 1, 3], count) for count in (len(columns), max(lengths) + 2))
    inputs = starts, columns, values.astype(dtype), x.astype(dtype)
    return definition_of(SPMV).product(*inputs, SPMV.params_type())


def matrix_of(problem):
    given = problem.inputs
    shape = len(given["starts"]) - 1, len(given["x"])
    return sparse.csr_array((given["values"], given["columns"], given["starts"]), shape)


def assert_exact(compute, implementation, problem, **options):
    y = compute(SPMV, implementation, problem, **options)["y"]
    assert_array_equal(y, matrix_of(problem) @ problem.inputs["x"], strict=True)


@everywhere
def test_awkward_rows(compute, implementation):
    for lengths in ([1], [37], [0, 0, 3, 0, 70, 1, 0, 0], [1] * 131):
        assert_exact(compute, implementation, with_lengths(lengths))


@everywhere
def test_float32(compute, implementation):
    problem = SPMV.make(SPMV.cases["powerlaw"], "tiny", {"rows": 67}, dtype="float32")
    assert_right(SPMV, problem, compute(SPMV, implementation, problem))


def around_tiles(size):
    """Rows that end just before, at and after a tile's edge, a huge row, and many empty ones."""
    edges = [size - 1, size, size - 2, 0, size - 1, 1, size + 1, 3 * size, 5, 200, 2]
    return [*[0] * (size + 3), *edges, *[0] * (2 * size), size - 1 - sum(edges) % size, 1, 0, 0]


@pytest.mark.parametrize(
    "implementation",
    [one for one in TUNED if one.backend in ("numpy", "openmp")],
    ids=lambda one: one.name,
)
def test_rows_across_the_edges_of_tiles(compute, implementation):
    for size in (1, 2, 7, 16):
        tuning = {"tile": size}
        assert_exact(compute, implementation, with_lengths(around_tiles(size + 1)), tuning=tuning)
        assert_exact(compute, implementation, with_lengths([3, 2 * size, 0]), tuning=tuning)


@pytest.mark.parametrize("implementation", TUNED, ids=lambda one: one.name)
def test_a_row_longer_than_a_tile(compute, implementation):
    assert_exact(compute, implementation, with_lengths([2, 0, 4_500, 90, 3, 100, *[0] * 1_100]))


@needs_gpu
@pytest.mark.parametrize("implementation", TUNED, ids=lambda one: one.name)
def test_extreme_tunings_on_rows_of_every_kind(compute, implementation):
    mixed = np.random.default_rng(0).zipf(1.7, 100_000).clip(max=9_000) - 1
    problem = with_lengths([*around_tiles(2_048), *mixed, *around_tiles(2_017)])
    for pick in (min, max, lambda values: values[0]):
        tuning = {key: pick(values) for key, values in implementation.tunable.items()}
        assert_exact(compute, implementation, problem, tuning=tuning)


@pytest.mark.parametrize("peer", SPMV.peers(), ids=lambda peer: peer.name)
def test_the_peers_agree(compute, peer):
    for dtype in SPMV.dtypes:
        assert_exact(compute, peer, with_lengths([0, 3, 70, 0], dtype))


@pytest.mark.parametrize("side", [1, 2, 5])
def test_the_stencil_joins_each_point_to_its_neighbours(side):
    matrix = matrix_of(SPMV.make(SPMV.cases["stencil"], "tiny", {"side": side}))
    points = np.indices((side,) * 3).reshape(3, -1)
    near = np.abs(points[:, :, None] - points[:, None, :]).max(axis=0) <= 1
    assert_array_equal(matrix.toarray() != 0, near)
    assert matrix.has_canonical_format


def test_the_power_law_has_a_huge_row_and_empty_ones():
    matrix = matrix_of(SPMV.make(SPMV.cases["powerlaw"], "tiny", {"rows": 10_000}))
    lengths = np.diff(matrix.indptr)
    assert lengths.min() == 0 and lengths.max() > 100 * lengths.mean()
    assert matrix.has_canonical_format


def without_last_entry(matrix):
    matrix.data[-1] = 0
    return matrix


BUGS = {
    "zeros": lambda a, x: 0 * x,
    "transposed": lambda a, x: a.T @ x,
    "last entry skipped": lambda a, x: without_last_entry(a.copy()) @ x,
    "empty rows unwritten": lambda a, x: np.where(np.diff(a.indptr), a @ x, np.nan),
    "dust in empty rows": lambda a, x: a @ x + 1e-30,
    "single precision": lambda a, x: a @ np.float32(x),
    "differences of a running sum": lambda a, x: np.diff(np.cumsum(a @ x), prepend=0),
}


@pytest.mark.parametrize("bug", BUGS)
def test_the_check_catches(bug):
    problem = SPMV.make(SPMV.cases["powerlaw"], "tiny", {})
    problem.inputs["values"][: problem.inputs["starts"][1]] *= 1e9  # It must excuse no other row.
    matrix, x, expected = matrix_of(problem), problem.inputs["x"], SPMV.oracle(problem)
    assert SPMV.check(problem, {"y": matrix.toarray() @ x}, expected).passed
    assert not SPMV.check(problem, {"y": BUGS[bug](matrix, x)}, expected).passed


def test_a_long_row_may_be_summed_in_any_order():
    problem = with_lengths([2_000_000])
    problem.inputs["values"][:], problem.inputs["x"][:] = 0.1, 1
    assert_right(SPMV, problem, {"y": np.array([200_000.0])})


def test_a_second_input_has_other_rows_and_another_answer():
    second = assert_perturbs(SPMV, with_lengths([5, 0, 2]), SPMV.oracle)
    assert second.inputs["starts"].tolist() == [0, 2, 2, 7]
    assert matrix_of(second).has_canonical_format
