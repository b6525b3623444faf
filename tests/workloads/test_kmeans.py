"""Every implementation of k-means, on the inputs that break fast ones."""

import numpy as np
import pytest
from kmeans_problems import (
    K_OF_D,
    KMEANS,
    ROWS,
    among_bunched_centres,
    between_two_centres,
    blobs,
    distances,
    nearest,
    problem_of,
)
from numpy.testing import assert_array_equal
from support import on_every_implementation

pytestmark = on_every_implementation("kmeans")
# Short points are kept in registers, and long ones go through a matrix product.
in_both_regimes = pytest.mark.parametrize("d", [4, 65])


@pytest.fixture
def solve(compute, implementation):
    """Gives the outputs, once they have passed the check."""

    def solve(problem, **options):
        expected = KMEANS.oracle(problem)
        outputs = compute(KMEANS, implementation, problem, **options)
        check = KMEANS.check(problem, outputs, expected)
        assert check.passed, check.detail
        return outputs

    return solve


@pytest.mark.parametrize("d", K_OF_D)
def test_odd_shapes(solve, d):
    solve(problem_of(blobs(d), iterations=1 if d == 1_000 else 2))


def test_one_centre_moves_to_the_mean(solve):
    points = blobs(3)
    outputs = solve(problem_of(points, points[:1], iterations=100, converge=True))
    assert outputs["centres"][0] == pytest.approx(points.mean(axis=0), abs=1e-5)
    assert (outputs["sizes"].tolist(), outputs["passes"]) == ([ROWS], 2)


@in_both_regimes
def test_as_many_centres_as_points(solve, d):
    outputs = solve(problem_of(blobs(d, rows=K_OF_D[d]), iterations=2))
    assert_array_equal(outputs["labels"], np.arange(K_OF_D[d]))
    assert outputs["inertia"][0] == pytest.approx(0, abs=1e-9)


def test_one_point(solve):
    outputs = solve(problem_of([[1.5, -2, 7]]))
    assert outputs["centres"].tolist() == [[1.5, -2, 7]]


def test_thousands_of_centres(solve):
    """Fewer rows than centres would be refused in a file, but keep an interpreter's time short."""
    problem = problem_of(blobs(8), blobs(8, rows=2_051, seed=1), iterations=1)
    assert_array_equal(solve(problem)["labels"], nearest(*problem.inputs.values()))


@in_both_regimes
def test_identical_points_all_join_the_first_centre(solve, d):
    problem = problem_of(np.full((ROWS, d), 0.1), iterations=5, converge=True)
    outputs = solve(problem)
    assert (outputs["sizes"][0], outputs["passes"], outputs["inertia"][0]) == (ROWS, 2, 0)


@in_both_regimes
def test_data_far_from_the_origin(solve, d):
    solve(problem_of(blobs(d) + 1e4, iterations=2))


def test_an_empty_cluster_keeps_its_centre(solve):
    outputs = solve(problem_of([2, 4, 10, 12], [3, 11, 500]))
    assert outputs["centres"].ravel().tolist() == [3, 11, 500]
    assert outputs["sizes"].tolist() == [2, 2, 0]


@in_both_regimes
def test_exact_ties_go_to_the_lowest_index(solve, d):
    whole = np.random.default_rng(0).integers(3, size=(ROWS, d)) + 100
    problem = problem_of(whole, iterations=1)
    table = distances(*problem.inputs.values())
    assert np.count_nonzero(table == table.min(axis=1, keepdims=True)) > ROWS + 10
    assert_array_equal(solve(problem)["labels"], table.argmin(axis=1))


@in_both_regimes
def test_later_copies_of_a_centre_get_no_points(solve, d):
    points = blobs(d)
    problem = problem_of(points, points[np.arange(K_OF_D[d]) % 3], iterations=1)
    outputs = solve(problem)
    assert set(outputs["labels"]) == {0, 1, 2}


def test_small_terms_survive_in_a_long_inertia(solve):
    points = np.zeros((4_097, 3))
    points[:, 0] = [4_096] + [-1] * 4_096
    outputs = solve(problem_of(points, [[0, 0, 0]], iterations=1))
    assert outputs["inertia"][0] == pytest.approx(16_781_312, rel=1e-6)


@in_both_regimes
@pytest.mark.parametrize("make", [between_two_centres, among_bunched_centres])
def test_near_ties_are_settled_in_float32(solve, make, d):
    problem = make(d)
    assert_array_equal(solve(problem)["labels"], nearest(*problem.inputs.values()))


@in_both_regimes
def test_columns_of_very_different_scale_with_outliers(solve, d):
    points = blobs(d) * np.logspace(-4, 4, d)
    points[[0, ROWS - 2]] *= [[1e3], [-1e3]]  # One is a starting centre.
    solve(problem_of(points))


@in_both_regimes
@pytest.mark.parametrize("span", [1.1e-12, 0.9e14])
def test_spans_near_the_limits(solve, span, d):
    points = blobs(d)
    solve(problem_of(points * (span / np.ptp(points, axis=0).max()), iterations=2))


@pytest.mark.parametrize("d", [4, 33, 65])
def test_chunks_with_a_ragged_last_one(solve, d):
    """Taichi's own arrays cannot be sliced, so a GPU gets those of the staged path."""
    solve(problem_of(blobs(d), iterations=2), chunk_rows=48, memory="staged")


@pytest.mark.parametrize(("limit", "passes"), [(100, 4), (4, 4), (3, 3), (1, 1)])
def test_the_pass_that_changes_no_label_counts(solve, limit, passes):
    """The point at 2 changes sides in the second pass, and the one at 3 in the third."""
    outputs = solve(problem_of([0, 2, 3, 10], [0, 2, 500], limit, converge=True))
    assert outputs["passes"] == passes


@in_both_regimes
def test_convergence_takes_as_many_passes_as_in_float64(solve, d):
    flat = blobs(2) @ blobs(d, rows=2)  # Long random points would settle at once.
    problem = problem_of(flat, iterations=100, converge=True)
    expected, outputs = KMEANS.oracle(problem), solve(problem)
    assert 2 < outputs["passes"] == expected["passes"] < 100
    assert_array_equal(outputs["labels"], expected["labels"])
