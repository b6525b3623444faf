"""Every implementation of EM, on the inputs that break fast ones."""

import numpy as np
import pytest
from em_problems import EM, ROWS, blobs, parts_of, problem_of
from support import on_every_implementation

pytestmark = on_every_implementation("em")
# Kernels are compiled for each shape, so the tests share these: fused, and with E and M apart.
SHAPES = [(3, 5, "full"), (19, 5, "diag"), (9, 3, "full")]
in_every_regime = pytest.mark.parametrize(("d", "k", "covariance"), SHAPES)


@pytest.fixture
def solve(compute, implementation):
    """Gives the outputs, once they have passed the check."""

    def solve(problem, **options):
        outputs = compute(EM, implementation, problem, **options)
        check = EM.check(problem, outputs, EM.oracle(problem))
        assert check.passed, check.detail
        return outputs

    return solve


@pytest.mark.parametrize(
    ("d", "k", "covariance"),
    [
        (1, 1, "diag"),
        (2, 17, "full"),
        (6, 2, "diag"),
        (8, 32, "full"),
        (16, 9, "diag"),
        (2, 33, "full"),
        (1, 70, "diag"),
        (12, 2, "full"),
        (17, 1, "diag"),
        (70, 131, "diag"),
        (66, 1, "full"),
    ],
)
def test_odd_shapes(solve, d, k, covariance):
    solve(problem_of(blobs(d, rows=601), k, covariance, iterations=1 + (k * d < 300)))


def test_moments_are_about_a_centre(solve):
    problem = problem_of([8191, 8191.5, 8192.5, 8193], k=1, iterations=3)
    outputs = solve(problem)
    assert outputs["mixture"][0].tolist() == pytest.approx([1, 8192, 0.625001], abs=1e-6)
    assert outputs["log_likelihoods"][-1] == pytest.approx(-1.183937, abs=1e-6)


def test_densities_that_underflow_still_share_a_point(solve):
    problem = problem_of([30], k=2, iterations=1, start=([0.5, 0.5], [0, 60], [1, 1]))
    outputs = solve(problem)
    assert outputs["mixture"][:, 0].tolist() == pytest.approx([0.5, 0.5])
    assert outputs["log_likelihoods"][0] == pytest.approx(-450.918939, abs=1e-4)


@in_every_regime
def test_twenty_steps(solve, d, k, covariance):
    outputs = solve(problem_of(blobs(d), k, covariance, iterations=20))
    assert np.diff(outputs["log_likelihoods"]).min() > -1e-4


@in_every_regime
def test_data_far_from_the_origin(solve, d, k, covariance):
    solve(problem_of(blobs(d) + 1e4, k, covariance))


@in_every_regime
@pytest.mark.parametrize("scale", [1, 1e4])
def test_a_component_collapses_onto_repeats_of_one_point(solve, d, k, covariance, scale):
    points = blobs(d) * scale
    points[::7] = 30 * scale
    problem = problem_of(points, k, covariance, iterations=6)
    outputs = solve(problem)
    weights, means, covariances = parts_of(problem, outputs["mixture"])
    assert weights[0] == pytest.approx(len(points[::7]) / ROWS)
    assert means[0].tolist() == [30 * scale] * d
    assert covariances[0].max() == pytest.approx(1e-6)


@in_every_regime
def test_a_component_with_no_share_keeps_its_mean(solve, d, k, covariance):
    problem = problem_of(blobs(d), k, covariance)
    parts_of(problem, problem.inputs["start"])[1][-1] = 1e3
    weights, means, _ = parts_of(problem, solve(problem)["mixture"])
    assert 0 < weights[-1] < 1e-15
    assert means[-1].tolist() == [1e3] * d


@in_every_regime
def test_identical_points(solve, d, k, covariance):
    outputs = solve(problem_of(np.full((ROWS, d), 0.1), k, covariance))
    assert outputs["log_likelihoods"][-1] == pytest.approx(-d / 2 * np.log(2e-6 * np.pi))


@in_every_regime
def test_as_many_components_as_points(solve, d, k, covariance):
    solve(problem_of(100 * blobs(d, rows=k), k, covariance, iterations=8))


@in_every_regime
def test_columns_that_depend_on_others(solve, d, k, covariance):
    points = np.round(100 * blobs(d))
    points[:, 0], points[:, 2] = 7, 2 * points[:, 1]
    solve(problem_of(points, k, covariance, iterations=4))


@in_every_regime
def test_columns_of_very_different_scale_with_outliers(solve, d, k, covariance):
    points = blobs(d) * np.logspace(-2, 6, d)
    points[[0, ROWS - 2]] *= [[1e3], [-1e3]]  # One is a starting mean.
    solve(problem_of(points, k, covariance, iterations=4))


@in_every_regime
@pytest.mark.parametrize(("span", "reg"), [(1e-8, 1e-24), (0.9e14, 1e-5)])
def test_spans_near_the_limits(solve, d, k, covariance, span, reg):
    points = blobs(d)
    solve(problem_of(points * (span / np.ptp(points, axis=0).max()), k, covariance, reg=reg))


@in_every_regime
def test_long_sums_of_equal_terms(solve, d, k, covariance):
    """Rounding errors do not average out here, so float32 sums have to be kept short."""
    points = blobs(d, rows=3)[np.arange(12_001) % 3]
    solve(problem_of(points, k, covariance, iterations=1, reg=1.0))


@in_every_regime
def test_chunks_with_a_ragged_last_one(solve, d, k, covariance):
    """Taichi's own arrays cannot be sliced, so a GPU gets those of the staged path."""
    problem = problem_of(blobs(d, rows=43), k, covariance, iterations=1)
    solve(problem, chunk_rows=16, memory="staged")


@pytest.mark.parametrize(("d", "k", "covariance"), SHAPES[:2])
def test_every_tunable_value(solve, implementation, d, k, covariance):
    problem = problem_of(blobs(d, rows=1_201), k, covariance, iterations=1)
    for key, values in implementation.tunable.items():
        for value in values[1:]:
            solve(problem, tuning={key: value})


def test_steps_that_share_a_call(solve):
    """With the last E these are six, which Taichi takes three at a time."""
    solve(problem_of(blobs(3), 5, "full", iterations=5))


@pytest.mark.parametrize(("d", "k", "covariance"), [*SHAPES, (8, 32, "full")])
@pytest.mark.parametrize("distinct", [1, 2])
def test_long_runs_of_repeats_collapse_a_component_at_once(solve, d, k, covariance, distinct):
    """Their rounding errors are alike, and outweigh what is added to the diagonal."""
    points = 1e3 * blobs(d, rows=distinct)[np.arange(6_001) % distinct]
    problem = problem_of(points, k, covariance, iterations=2)
    _, means, covariances = parts_of(problem, problem.inputs["start"])
    means += 777.7
    covariances[:] = 1e6 * (np.eye(d) if covariance == "full" else 1)
    solve(problem)
