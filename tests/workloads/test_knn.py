"""Every implementation of kNN, on the inputs that break fast ones."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from knn_problems import KNN, by_sorting, lattice, normal, problem_of, shard_of
from numpy.testing import assert_array_equal
from support import assert_right, on_every_implementation

pytestmark = on_every_implementation("knn")
# Few queries or columns are skimmed by direct differences, and others by a matrix product.
in_both_regimes = pytest.mark.parametrize(("d", "m"), [(2, 1), (12, 9)])
K, ROWS = 5, 3_001  # More than K groups in either regime, so that skimming rules some out.


@pytest.fixture
def search(compute, implementation):
    return partial(compute, KNN, implementation)


@pytest.fixture
def solve(search):
    """Gives the outputs, once they have passed the check."""

    def solve(references, queries, k=K, **options):
        problem = problem_of(references, queries, k)
        outputs = search(problem, **options)
        assert_right(KNN, problem, outputs)
        return outputs

    return solve


@pytest.mark.parametrize(
    ("n", "d", "m", "k"),
    [
        (1, 1, 1, 1),
        (2_500, 1, 19, 3),
        (5_003, 3, 7, 17),
        (1_500, 33, 3, 2),
        (700, 260, 1, 1),
        (1_100, 5, 131, 1),
        (1_025, 70, 17, 4),
        (513, 130, 9, 3),
        (65, 64, 9, 65),
        (9_001, 12, 9, 128),
        (40_001, 2, 1, 128),
        (1_500, 2, 1, 600),
    ],
)
def test_odd_shapes(solve, n, d, m, k):
    solve(*normal(n, d, m), k)


def test_groups_longer_than_a_tile(solve, implementation):
    groups = implementation.tunable.get("groups")
    tuning = {"groups": min(groups)} if groups else {}
    solve(*normal(270_001, 12, 9), tuning=tuning)


def test_no_cancellation_far_from_the_origin(solve):
    outputs = solve([10_002, 10_000.5, 9_999], [10_000], 3)
    assert outputs["indices"].tolist() == [[1, 2, 0]]
    assert outputs["distances"][0] == pytest.approx([0.5, 1, 2], rel=2e-7)


@in_both_regimes
def test_tight_clusters_far_from_the_origin_and_each_other(solve, d, m):
    references, queries = normal(ROWS, d, m)
    apart = [1e4 * (1 + np.arange(len(rows))[:, None] % 3) for rows in (references, queries)]
    solve(references + apart[0], queries + apart[1])


@in_both_regimes
def test_a_query_finds_itself_at_exactly_zero(solve, d, m):
    references = normal(ROWS, d, m)[0] + 100
    outputs = solve(references, references[-m:])
    assert_array_equal(outputs["indices"][:, 0], np.arange(ROWS - m, ROWS))
    assert not outputs["distances"][:, 0].any()


@in_both_regimes
@pytest.mark.parametrize("chunk_rows", [None, 1_008])
def test_equal_distances_keep_index_order(solve, d, m, chunk_rows):
    """Taichi's own arrays cannot be sliced, so a GPU gets those of the staged path."""
    expected = by_sorting(problem_of(*lattice(ROWS, d, m), K))
    assert (np.diff(expected["distances"]) == 0).mean() > 0.5
    outputs = solve(*lattice(ROWS, d, m), chunk_rows=chunk_rows, memory="staged")
    assert_array_equal(outputs["indices"], expected["indices"])


@in_both_regimes
@pytest.mark.parametrize("chunk_rows", [None, 1_024])
def test_copies_on_both_sides_of_every_boundary_keep_index_order(solve, d, m, chunk_rows):
    references, queries = normal(2_050, d, m)
    copies = [0, *(edge + side for edge in 2 ** np.arange(4, 12) for side in (-1, 0)), 2_049]
    references[:, 0] += 50
    references[copies] = 0.1
    outputs = solve(references, queries, 17, chunk_rows=chunk_rows, memory="staged")
    assert outputs["indices"].tolist() == [copies[:17]] * m


@in_both_regimes
def test_identical_references(solve, d, m):
    outputs = solve(np.full((ROWS, d), 0.1), normal(1, d, m)[1])
    assert outputs["indices"].tolist() == [list(range(K))] * m


@in_both_regimes
def test_each_reference_nearer_than_the_last(solve, d, m):
    references, queries = normal(ROWS, d, m)
    references[:, 0] = 10 * np.arange(ROWS, 0, -1)
    solve(references, queries)


@in_both_regimes
def test_near_ties_that_float16_cannot_see(solve, d, m):
    shell = normal(ROWS, d, m)[0]
    ranks = np.random.default_rng(3).permutation(ROWS)
    shell *= ((1 + 1e-5 * ranks) / np.linalg.norm(shell, axis=1))[:, None]
    assert_array_equal(solve(shell, np.zeros((m, d)))["indices"][0], np.argsort(ranks)[:K])


@in_both_regimes
@pytest.mark.parametrize("outlier", [0, 1])
def test_columns_of_very_different_scale_with_outliers(solve, d, m, outlier):
    """The first reference helps to set a product's scale, and the second is clamped by it."""
    references, queries = (rows * np.logspace(-4, 2, d) for rows in normal(ROWS, d, m))
    references[outlier] *= 1e9
    queries[m // 3] *= -1e9
    solve(references, queries)


def test_neighbours_beyond_float16s_range(solve):
    """All but the rows that set the scale are clamped, and then the furthest look the nearest."""
    references, queries = normal(ROWS, 12, 9)
    references[1:-1] = 0
    references[1:-1, 0] = 1e7 + 8 * np.arange(ROWS - 2)
    references[1:100, 1] = 1e5
    solve(references, queries)


@in_both_regimes
@pytest.mark.parametrize("span", [1.1e-12, 0.9e14])
def test_spans_near_the_limits(solve, d, m, span):
    references, queries = normal(ROWS, d, m)
    factor = span / np.ptp(np.vstack([references, queries]), axis=0).max()
    solve(references * factor, queries * factor)


@in_both_regimes
def test_chunks_shorter_than_k(solve, d, m):
    solve(*lattice(53, d, m), 20, chunk_rows=16, memory="staged")


@in_both_regimes
def test_shards_combine_to_the_whole_answer(search, d, m):
    problem, edges = problem_of(*lattice(150, d, m), K), [0, 2, 3, 90, 150]
    parts = [(start, search(shard_of(problem, start, stop))) for start, stop in pairwise(edges)]
    assert (parts[0][1]["indices"][:, 2:] == -1).all()
    assert np.isposinf(parts[0][1]["distances"][:, 2:]).all()
    outputs = KNN.combine(problem, parts[::-1])
    assert_right(KNN, problem, outputs)
    assert_array_equal(outputs["indices"], by_sorting(problem)["indices"])
    assert (outputs["indices"].dtype, outputs["distances"].dtype) == (np.int32, np.float32)


@pytest.mark.parametrize("d", [2, 12])
def test_more_queries_than_a_batch(solve, implementation, d):
    if implementation.level != "tuned":
        pytest.skip("only tuned variants take their queries in batches")
    solve(*normal(70, d, 2**15 + 3), 2)
