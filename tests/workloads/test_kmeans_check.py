"""The check catches planted bugs, and passes plain float32 code even on awkward data."""

from unittest.mock import patch

import numpy as np
import pytest
from kmeans_problems import KMEANS, between_two_centres, blobs, nearest, problem_of
from numpy.testing import assert_array_equal
from support import assert_right


def direct(points, centres):
    return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def expanded(points, centres, operand=lambda values: values):
    return ((centres**2).sum(axis=1) - 2 * operand(points) @ operand(centres).T).argmin(axis=1)


def about_the_mean(operand):
    def search(points, centres):
        mean = points.mean(axis=0, dtype=np.float64).astype(np.float32)
        return expanded(points - mean, centres - mean, operand)

    return search


def to_tf32(values):
    return ((values.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


def lloyd(problem, search=direct, passes=None, summed=slice(None)):
    points, centres = problem.inputs["points"], problem.inputs["start"].copy()
    for _ in range(passes or problem.params.iterations):
        chosen_by, labels = centres.copy(), search(points, centres)
        for label in set(labels[summed]):
            centres[label] = points[summed][labels[summed] == label].mean(axis=0, dtype=np.float64)
    return {
        "labels": labels,
        "centres": centres,
        "chosen_by": chosen_by,
        "sizes": np.bincount(labels, minlength=len(centres)),
        "inertia": np.array([((points - centres[labels]) ** 2).sum(dtype=np.float64)]),
        "passes": np.array(problem.params.iterations),
    }


def complaint(problem, outputs):
    check = KMEANS.check(problem, outputs, KMEANS.oracle(problem))
    assert not check.passed
    return check.detail


@pytest.fixture
def problem():
    return problem_of(blobs(4))


def with_sentinels(points, value, share):
    points[np.random.default_rng(0).random(len(points)) < share, 0] = value
    return points


AWKWARD = {
    "plain": lambda points: points,
    "offset": lambda points: points + 1e4,
    "offset to the last digits": lambda points: points + 1e6,
    "whole numbers": lambda points: np.rint(2 * points),
    "two far groups": lambda points: points + 1e5 * (np.arange(len(points)) % 2)[:, None],
    "mostly sentinels": lambda points: with_sentinels(points, 1e9, 0.6),
    "a few huge outliers": lambda points: with_sentinels(points * 1e-3, 1e13, 0.1),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_direct_differences_in_float32_pass(kind):
    for seed in range(25):
        problem = problem_of(AWKWARD[kind](blobs(2, seed=seed)), iterations=8)
        assert_right(KMEANS, problem, lloyd(problem))


@pytest.mark.parametrize("kind", AWKWARD)
def test_the_oracle_finds_nearest_centres(kind):
    problem = problem_of(AWKWARD[kind](blobs(8, rows=3_000)), iterations=2)
    expected = KMEANS.oracle(problem)
    assert_array_equal(expected["labels"], nearest(problem.inputs["points"], expected["chosen_by"]))


@pytest.mark.parametrize("d", [4, 65])
def test_the_expanded_square_passes_in_float32_and_not_in_tf32(d):
    problem = between_two_centres(d)
    assert_right(KMEANS, problem, lloyd(problem, about_the_mean(np.float32)))
    assert "not a nearest centre" in complaint(problem, lloyd(problem, about_the_mean(to_tf32)))


def test_the_expanded_square_fails_far_from_the_origin():
    problem = problem_of(blobs(4) + 1e4)
    assert "not a nearest centre" in complaint(problem, lloyd(problem, expanded))


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_zeros(scale):
    problem = problem_of(blobs(4) * scale)
    right = lloyd(problem)
    zeros = {name: np.zeros_like(value) for name, value in right.items()}
    assert "same wrong centre" in complaint(problem, zeros | {"passes": np.array(3)})
    assert "its points' mean" in complaint(problem, right | {"centres": zeros["centres"]})


def test_the_last_row_left_out_of_the_sums(problem):
    assert "its points' mean" in complaint(problem, lloyd(problem, summed=slice(-1)))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda label: (label + 1) % 7, "is not a nearest centre"), (lambda _: 7, "is 7, and k=7")],
)
def test_the_last_row_left_unlabelled(problem, spoil, cause):
    outputs = lloyd(problem)
    outputs["labels"][-1] = spoil(outputs["labels"][-1])
    assert f"labels[210] {cause}" in complaint(problem, outputs)


@pytest.mark.parametrize("settings", [{"rows": 10}, {"k": 1}])
def test_centres_that_make_every_label_a_tie(settings):
    problem = KMEANS.make(KMEANS.cases["rodinia"], "tiny", settings)
    outputs = lloyd(problem)
    assert_right(KMEANS, problem, outputs)
    assert "same wrong centre" in complaint(
        problem, outputs | {"chosen_by": 0 * outputs["centres"]}
    )


def test_stale_centres(problem):
    outputs = lloyd(problem)
    assert "its points' mean" in complaint(problem, outputs | {"centres": outputs["chosen_by"]})


def test_one_pass_too_few(problem):
    assert "after pass 2 of a float64 run of 3" in complaint(problem, lloyd(problem, passes=2))


@pytest.fixture(scope="module", params=["small", pytest.param("full", marks=pytest.mark.slow)])
def rodinia(request):
    problem = KMEANS.make(KMEANS.cases["rodinia"], request.param, {})
    return problem, KMEANS.oracle(problem)


@pytest.mark.parametrize("passes", [8, 15, 19, 20])
def test_passes_that_are_claimed_but_skipped(rodinia, passes):
    problem, expected = rodinia
    outputs = lloyd(problem, about_the_mean(np.float32), passes)
    check = KMEANS.check(problem, outputs, expected)
    assert check.passed if passes == 20 else f"after pass {passes} of" in check.detail


def test_early_passes_over_half_the_rows(rodinia):
    problem, expected = rodinia
    points, start = problem.inputs.values()
    rough = lloyd(problem_of(points[::2], start, iterations=19), expanded)["centres"]
    outputs = lloyd(problem_of(points, rough, iterations=20), passes=1)
    assert not KMEANS.check(problem, outputs, expected).passed


def test_a_tie_settled_the_other_way_may_lead_to_another_optimum():
    problem = problem_of([0, 0, 5, 10, 10, 12], [0, 10], iterations=5)
    outputs = lloyd(problem, lambda points, centres: 1 - direct(points, centres[::-1]))
    assert outputs["inertia"][0] > 1.2 * KMEANS.oracle(problem)["inertia"][0]
    assert_right(KMEANS, problem, outputs)


def test_float32_running_sums_of_repeated_values_pass_and_truncated_terms_do_not():
    points = np.random.default_rng(0).choice(np.float32([17.3, 201.7, 240.1]), (200_000, 1))
    problem = problem_of(points, [100], iterations=1)

    def summed(terms):
        centres = np.cumsum(terms, dtype=np.float32)[-1:, None] / np.float32(len(points))
        inertia = np.array([((points - centres) ** 2).sum(dtype=np.float64)])
        return lloyd(problem) | {"centres": centres, "inertia": inertia}

    assert abs(summed(points)["centres"] - points.mean(dtype=np.float64)) > 1e-5 * 240
    assert_right(KMEANS, problem, summed(points))
    points += np.random.default_rng(1).random(points.shape, np.float32)
    problem = problem_of(points, [100], iterations=1)
    chopped = (points.view(np.uint32) & 0xFFFFE000).view(np.float32)
    assert "its points' mean" in complaint(problem, summed(chopped))


def test_an_outlier_does_not_excuse_the_other_clusters():
    points = blobs(4)
    points[0] = 1e9
    problem = problem_of(points, iterations=1)
    outputs = lloyd(problem)
    outputs["centres"][3, 1] += 0.01
    assert "centres[3, 1]" in complaint(problem, outputs)
    shuffled = lloyd(problem, lambda *both: np.minimum(direct(*both), 5))
    assert "not a nearest centre" in complaint(problem, shuffled)


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_perturbed_problem_has_another_answer(kind):
    problem = problem_of(AWKWARD[kind](blobs(4)))
    other = KMEANS.perturb(problem, np.random.default_rng(0))
    assert (other.outputs, other.params) == (problem.outputs, problem.params)
    assert_right(KMEANS, other, lloyd(other))
    assert "its points' mean" in complaint(other, lloyd(problem))


def test_stopping_early_when_every_pass_was_asked_for():
    problem = problem_of([2, 4, 10, 12], [3, 11, 500], iterations=20)
    assert "it ran 2 passes, not 20" in complaint(problem, lloyd(problem) | {"passes": np.array(2)})


def test_an_empty_cluster_sent_to_zero():
    problem = problem_of([2, 4, 10, 12], [3, 11, 500], iterations=1)
    outputs = lloyd(problem)
    outputs["centres"][2] = 0
    assert "centres[2, 0] is 0" in complaint(problem, outputs)


def test_inertia_from_a_running_sum_in_float32():
    problem = problem_of([4_096] + [-1] * 4_096, [0], iterations=1)
    running = np.cumsum(problem.inputs["points"] ** 2, dtype=np.float32)[-1:]
    assert "from its own labels" in complaint(problem, lloyd(problem) | {"inertia": running})


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("sizes", lambda sizes: 2 * sizes, "sizes[0] is"),
        ("centres", lambda centres: centres * np.nan, "centres holds 28"),
        ("inertia", lambda inertia: inertia * np.inf, "inertia holds 1"),
        ("labels", lambda labels: labels[:-1], "labels has shape (210,)"),
    ],
)
def test_one_spoilt_output(problem, name, spoil, cause):
    outputs = lloyd(problem)
    assert cause in complaint(problem, outputs | {name: spoil(outputs[name])})


def test_the_oracle_gives_exact_ties_in_fractions_to_the_lowest_index():
    bits = np.random.default_rng(0).integers(2, size=(1_500, 8))
    points = np.float32([0.1, 0.7])[bits]
    problem = problem_of(points, points[:100], iterations=1)
    differing = (bits[:, None] != bits[:100]).sum(axis=2)
    assert_array_equal(KMEANS.oracle(problem)["labels"], differing.argmin(axis=1))


@pytest.mark.parametrize("d", [1, 2, 3])
def test_rounded_data_full_of_ties_passes_however_they_are_settled(d):
    for seed in range(20):
        points = np.rint(3 * blobs(d, rows=60, seed=seed))
        problem = problem_of(points, points[:9], iterations=8)
        assert_right(KMEANS, problem, lloyd(problem, about_the_mean(np.float32)))


def test_one_coordinate_that_is_off_spares_the_sorting_of_the_rest():
    problem = problem_of(blobs(3, rows=100_000), start=np.eye(3), iterations=1)
    outputs, expected = lloyd(problem), KMEANS.oracle(problem)
    outputs["centres"] += 1e-3  # Within what as many equal terms could explain.
    with patch("numpy.unique", wraps=np.unique) as unique:
        check = KMEANS.check(problem, outputs, expected)
    assert check.detail.startswith("centres[0, 0] is")
    assert sum("return_counts" in call.kwargs for call in unique.call_args_list) == 1
