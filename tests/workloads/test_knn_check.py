"""kNN's oracle against plain sorting, and its check against planted bugs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knn_problems import KNN, by_sorting, lattice, normal, problem_of, shard_of
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from support import assert_right

RANDOM, TIED = problem_of(*normal(500, 8, 20), 6), problem_of(*lattice(500, 4, 20), 6)
TIE = "ahead of an earlier one at the same distance"


def judged(problem, indices, distances=None, **further):
    """By default, each reference is reported at its true distance."""
    indices = np.array(indices, np.int32)
    if distances is None:
        table = cdist(problem.inputs["queries"], problem.inputs["references"])
        distances = np.take_along_axis(table, indices, 1)
    outputs = {"indices": indices, "distances": np.array(distances, np.float32), **further}
    return KNN.check(problem, outputs, KNN.oracle(problem))


def from_table(problem, table):
    order = np.argsort(table, axis=1, kind="stable")[:, : problem.params.k]
    return judged(problem, order, np.take_along_axis(table, order, 1))


def assert_caught(check, words):
    assert not check.passed
    assert words in check.detail


@settings(max_examples=40)
@given(
    make=st.sampled_from([normal, lattice]),
    shape=st.tuples(st.integers(1, 300), st.integers(1, 9), st.integers(1, 40)),
    k=st.integers(1, 130),
    outlier=st.sampled_from([1, 1e9]),
)
def test_the_oracle_agrees_with_sorting(make, shape, k, outlier):
    references, queries = make(*shape)
    references[0] = references[0] * outlier
    problem = problem_of(references, queries, min(k, len(references)))
    expected, plain = KNN.oracle(problem), by_sorting(problem)
    assert_array_equal(expected["indices"], plain["indices"])
    assert_array_equal(expected["distances"], plain["distances"])
    assert judged(problem, plain["indices"]).passed


def test_the_oracle_keeps_index_order_across_its_blocks():
    problem = problem_of(*lattice(200_000, 9, 3), 20)
    assert_array_equal(KNN.oracle(problem)["indices"], by_sorting(problem)["indices"])


@settings(max_examples=25)
@given(cuts=st.sets(st.integers(1, 499), max_size=6))
def test_any_shards_combine_to_the_whole(cuts):
    starts = [0, *sorted(cuts)]
    parts = []
    for start, stop in zip(starts, [*starts[1:], 500], strict=True):
        part, padding = by_sorting(shard_of(TIED, start, stop)), max(0, 6 - (stop - start))
        for name, empty in (("indices", -1), ("distances", np.inf)):
            part[name] = np.pad(part[name], ((0, 0), (0, padding)), constant_values=empty)
        parts.append((start, part))
    assert_array_equal(KNN.combine(TIED, parts)["indices"], by_sorting(TIED)["indices"])


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("indices", 500, "indices out of range"),
        ("indices", -1, "indices out of range"),
        ("indices", 499, "but that reference is at"),
        ("distances", np.nan, "not finite"),
        ("distances", np.inf, "not finite"),
        ("distances", 0, "but that reference is at"),
    ],
)
def test_one_wrong_value_is_named(name, value, words):
    outputs = by_sorting(RANDOM)
    outputs[name][19, 5] = value
    check = judged(RANDOM, **outputs)
    assert_caught(check, words)
    assert check.mismatches == 1
    assert check.detail.startswith("indices[19, 5]")


def test_zeros_and_a_short_list():
    assert_caught(judged(RANDOM, np.zeros((20, 6)), np.zeros((20, 6))), "listed twice")
    assert_caught(judged(RANDOM, by_sorting(RANDOM)["indices"][:, :5]), "has shape (20, 5)")


def test_squared_distances():
    right = by_sorting(RANDOM)
    assert_caught(judged(RANDOM, right["indices"], right["distances"] ** 2), "that reference")


def test_the_last_reference_skipped():
    references, queries = normal(500, 8, 20)
    references[-1] = queries[7] + 0.01
    problem = problem_of(references, queries, 6)
    skipped = by_sorting(shard_of(problem, 0, 499))["indices"]
    assert_caught(judged(problem, skipped), "the one of that rank")


def test_the_right_neighbours_in_the_wrong_order():
    assert_caught(judged(RANDOM, np.sort(by_sorting(RANDOM)["indices"])), "the one of that rank")


def test_an_expanded_square_far_from_the_origin():
    problem = problem_of(*(rows + 100 for rows in normal(500, 8, 20)), 6)
    references, queries = problem.inputs.values()
    squares = (queries**2).sum(1)[:, None] + (references**2).sum(1) - 2 * queries @ references.T
    assert_caught(from_table(problem, np.sqrt(np.maximum(squares, 0))), "that reference")


def test_a_shortlist_by_tf32_measured_exactly():
    problem = problem_of(*(rows + 30 for rows in normal(500, 8, 20)), 6)
    references, queries = ((v.view(np.int32) & -(2**13)).view("f") for v in problem.inputs.values())
    shortlist = np.argsort(cdist(queries, references), axis=1)[:, :6]
    exact = cdist(problem.inputs["queries"], problem.inputs["references"])
    table = np.full_like(exact, np.inf)
    np.put_along_axis(table, shortlist, np.take_along_axis(exact, shortlist, 1), 1)
    assert_caught(from_table(problem, table), "the one of that rank")


def test_equal_distances_latest_first():
    backwards = problem_of(TIED.inputs["references"][::-1], TIED.inputs["queries"], 6)
    latest = 499 - by_sorting(backwards)["indices"]
    assert_caught(judged(TIED, latest), "out of (distance, index) order")


@pytest.mark.parametrize(
    "tied",
    [[[3, 4], [5, 0]], [[0.1, 0.7], [0.1, 0.7]], [[0.1, 0.7], [-0.1, 0.7]], [[0, 0], [0, 0]]],
    ids=["unrounded", "copies", "mirrored", "zero"],
)
def test_the_later_of_a_tie_in_the_last_place(tied):
    problem = problem_of([[0, 0], *tied, [9, 9]], [[0, 0]], 2)
    assert judged(problem, [[0, 1]]).passed
    assert_caught(judged(problem, [[0, 2]]), TIE)


def test_a_tie_reversed_under_cover_of_rounding():
    problem = problem_of([[3, 4], [5, 0]], [[0, 0]], 2)
    assert_caught(judged(problem, [[1, 0]], [[5, np.nextafter(np.float32(5), 6)]]), TIE)


def test_near_ties_may_go_either_way_but_ties_among_them_may_not():
    problem = problem_of([[1, 2e-4], [1, 2e-4], [1, 0], [1, 1e-2]], [[0, 0]], 1)
    assert [judged(problem, [[i]]).passed for i in range(4)] == [True, False, True, False]
    assert_caught(judged(problem, [[1]]), TIE)


def test_a_tie_that_float32_may_round_apart_is_a_near_tie():
    problem = problem_of([[0.1, 0.7], [0.7, 0.1]], [[0, 0]], 1)
    assert judged(problem, [[1]]).passed


def test_float32_passes_where_it_reorders_many_neighbours():
    shell = normal(2_000, 32, 1)[0]
    problem = problem_of(shell / np.linalg.norm(shell, axis=1)[:, None], np.zeros((1, 32)), 50)
    table = np.sqrt(np.cumsum(problem.inputs["references"] ** 2, axis=1)[:, -1])[None]
    chosen = np.argsort(table, kind="stable")[:, :50]
    assert (chosen != by_sorting(problem)["indices"]).mean() > 0.5
    assert from_table(problem, table).passed


def test_distances_that_tie_only_in_float32_may_be_in_their_true_order():
    problem = problem_of([[1, 1e-4], [1, 0], [9, 9]], [[0, 0]], 2)
    assert judged(problem, [[1, 0]], [[1, 1]]).passed
    assert judged(problem, [[0, 1]], [[1, 1]]).passed
    swapped = problem_of([[1, 0], [1, 1e-4], [9, 9]], [[0, 0]], 2)
    assert_caught(judged(swapped, [[1, 0]], [[1, 1]]), "out of (distance, index) order")


@pytest.mark.parametrize(
    "problem",
    [problem_of([[1, 1e-4], [1, 0], [9, 9]], [[0, 0]], 2), TIED],
    ids=["in float32", "exactly"],
)
def test_scikit_learn_passes_where_distances_tie(compute, problem):
    (peer,) = (peer for peer in KNN.peers() if peer.name == "scikit-learn")
    assert_right(KNN, problem, compute(KNN, peer, problem))


def test_a_library_with_no_order_among_ties_is_excused_nothing_else():
    problem = problem_of([[3, 4], [5, 0], [1, 0], [5, 1]], [[0, 0]], 2)
    assert judged(problem, [[2, 1]], ties_in_any_order=True).passed
    for wrong in ([2, 3], [1, 2], [2, 2], [0, 1]):
        assert not judged(problem, [wrong], ties_in_any_order=True).passed


def test_a_near_neighbour_is_judged_at_its_own_scale_beside_a_far_one():
    problem = problem_of([1e-3, 1e6], [0], 2)
    assert judged(problem, [[0, 1]], [[1e-3, 1e6]]).passed
    assert_caught(judged(problem, [[0, 1]], [[1.001e-3, 1e6]]), "that reference")


@pytest.mark.parametrize(
    "problem",
    [RANDOM, TIED, problem_of([3], [1], 1), problem_of([1, 2], [1, 2], 1)],
    ids=["random", "tied", "one reference", "themselves"],
)
def test_nothing_kept_from_the_first_input_is_right_for_the_second(problem):
    other = KNN.perturb(problem, np.random.default_rng(0))
    assert (other.outputs, other.params) == (problem.outputs, problem.params)
    assert judged(other, **by_sorting(other)).passed
    assert not judged(other, **by_sorting(problem)).passed
    for name, kept in problem.inputs.items():
        assert (other.inputs[name].shape, other.inputs[name].dtype) == (kept.shape, kept.dtype)
        if len(kept) > 2:
            stale = problem_of(**{**other.inputs, name: kept}, k=problem.params.k)
            assert not judged(other, **by_sorting(stale)).passed


@pytest.mark.parametrize(
    "peer", [peer for peer in KNN.peers() if not peer.tensor_cores], ids=lambda peer: peer.name
)
@pytest.mark.parametrize("case", KNN.cases)
def test_peers_find_the_same_neighbours(compute, peer, case):
    problem = KNN.make(KNN.cases[case], "tiny", {})
    outputs, expected = compute(KNN, peer, problem), by_sorting(problem)
    assert_array_equal(outputs["indices"], expected["indices"])
    assert outputs["distances"] == pytest.approx(expected["distances"], rel=1e-5)


@pytest.mark.parametrize(
    "peer", [peer for peer in KNN.peers() if peer.tensor_cores], ids=lambda peer: peer.name
)
def test_peers_in_tf32_are_right_where_it_rounds_nothing(compute, peer):
    problem = problem_of(*(rows - 101 for rows in lattice(1_031, 32, 20)), 10)
    assert_right(KNN, problem, compute(KNN, peer, problem))
