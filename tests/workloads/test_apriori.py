"""Apriori's implementations on awkward shapes, its candidates, and its work."""

import itertools
import math
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_right, definition_of, needs_gpu, on_every_implementation

from crosskernel.devices.host import InPlace
from crosskernel.model.backend import Hardware
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.system.errors import InputError
from crosskernel.system.modules import import_file

APRIORI = find_workload("apriori")
inputs, candidates, results = (
    import_file(APRIORI.folder / f"{name}.py") for name in ("inputs", "candidates", "results")
)


def problem_of(table, support, **params):
    baskets = inputs.bitsets(*table.shape, [np.nonzero(table)])
    return inputs.mining(baskets, inputs.Params(support=Decimal(support), **params))


def random_table(baskets, items, density, seed=0):
    """Items differ in how common they are, so that families differ in size."""
    rng = np.random.default_rng(seed)
    return rng.random((baskets, items)) < density * rng.uniform(0.7, 1, items)


def found_in(outputs):
    return {
        tuple(itemset): count
        for itemsets, counts in results.levels_of(outputs)
        for itemset, count in zip(itemsets.tolist(), counts.tolist(), strict=True)
    }


@pytest.fixture
def solve(compute, implementation):
    def solve(problem, **options):
        outputs = compute(APRIORI, implementation, problem, **options)
        assert_right(APRIORI, problem, outputs)
        return outputs

    return solve


@on_every_implementation("apriori")
class TestEveryImplementation:
    @pytest.mark.parametrize(
        ("support", "by_size"), [("0.07", [2, 1]), ("0.07000000000000000000000000000001", [1])]
    )
    def test_seven_of_a_hundred_baskets_are_a_support_of_exactly_007(self, solve, support, by_size):
        table = np.arange(100)[:, None] < [7, 100, 6]
        assert solve(problem_of(table, support))["by_size"].tolist() == by_size

    @pytest.mark.parametrize("baskets", [1, 31, 1024, 1025, 4097, 16 * 1024, 33 * 1024 + 5])
    def test_any_number_of_baskets(self, solve, baskets):
        outputs = solve(problem_of(random_table(baskets, 6, 0.9), "0.3"))
        assert outputs["transactions"] == baskets

    @pytest.mark.parametrize("frequent", [0, 1, 2, 3, 5, 9, 16, 17, 33, 65])
    def test_any_number_of_frequent_items_among_rare_ones(self, solve, frequent):
        table = random_table(1100, 2 * frequent + 1, 0.5)
        table[50:, ::2] = False
        outputs = solve(problem_of(table, "0.11"))
        assert outputs["by_size"][:1].sum() == frequent

    def test_every_subset_of_identical_baskets(self, solve):
        """Every word is all ones, so every adder carries, and the last level has one candidate."""
        outputs = solve(problem_of(np.ones((5 * 1024, 11), bool), "1"))
        assert outputs["by_size"].tolist() == [math.comb(11, size) for size in range(1, 12)]
        assert (outputs["counts"] == 5 * 1024).all()

    def test_counts_beyond_16_bits(self, solve):
        table = np.ones((270_000, 3), bool)
        table[-1, 0] = False
        counts = solve(problem_of(table, "0.5"))["counts"]
        assert (270_000 - counts).tolist() == [1, 0, 0, 1, 1, 0, 1]

    def test_chunks_with_a_ragged_last_one(self, solve):
        """Taichi's own arrays cannot be sliced, so a GPU gets those of the staged path."""
        problem = problem_of(random_table(16 * 1024 + 700, 4, 0.8), "0.3")
        assert len(solve(problem, chunk_rows=16, memory="staged")["by_size"]) >= 3

    def test_max_size_stops_the_search(self, solve):
        outputs = solve(problem_of(np.ones((3, 5), bool), "1", max_size=2))
        assert outputs["by_size"].tolist() == [5, 10]

    def test_too_many_candidates_are_refused(self, compute, implementation):
        problem = problem_of(np.ones((3, 12), bool), "1", max_candidates=298)
        with pytest.raises(InputError, match="level 3 has at least 220 candidates, after 79"):
            compute(APRIORI, implementation, problem)

    def test_every_launch_parameter(self, solve, implementation):
        problem = problem_of(random_table(35_000, 19, 0.6), "0.09")
        for key, values in implementation.tunable.items():
            for value in values[1:]:
                solve(problem, tuning={key: value})

    @needs_gpu
    def test_more_slabs_than_blocks_that_share_them(self, solve):
        solve(problem_of(random_table(3_000_000, 4, 0.8), "0.3"), tuning={"blocks": 1})


@settings(max_examples=40)
@given(
    st.integers(1, 70),
    st.integers(1, 7),
    st.sampled_from(["0.01", "0.2", "0.5", "1"]),
    st.integers(0, 99),
)
def test_the_oracle_agrees_with_trying_every_subset(baskets, items, support, seed):
    table, expected = random_table(baskets, items, 0.9, seed), {}
    for size in range(1, items + 1):
        for subset in itertools.combinations(range(items), size):
            count = table[:, subset].all(axis=1).sum()
            if count >= Decimal(support) * baskets:
                expected[tuple(item + 1 for item in subset)] = count
    assert found_in(APRIORI.oracle(problem_of(table, support))) == expected


@pytest.mark.parametrize(("items", "density"), [(9, 0.8), (64, 0.2), (65, 0.2), (150, 0.12)])
def test_candidates_are_exactly_those_whose_subsets_are_all_frequent(items, density, monkeypatch):
    monkeypatch.setattr(candidates, "_BLOCK_WORDS", 50)
    table = np.column_stack([np.ones(40, bool), random_table(40, items, density)])
    search = candidates.Search(items + 1, inputs.Params(support=Decimal("0.05")))
    while len(search.candidates):
        search.advance(table[:, search.candidates].all(axis=2).sum(axis=0, dtype=np.int32))
        frequent = list(map(tuple, search.found[-1][0].tolist()))
        known, size = set(frequent), len(frequent[0])
        expected = [
            (*itemset, item)
            for itemset in frequent
            for item in range(itemset[-1] + 1, items + 1)
            if all(s in known for s in itertools.combinations((*itemset, item), size))
        ]
        if search.candidates.shape[1] > size:
            assert list(map(tuple, search.candidates.tolist())) == expected
    assert len(search.found) >= 4


def test_the_limit_admits_exactly_that_many_candidates():
    table = np.ones((3, 4), bool)
    assert APRIORI.work(problem_of(table, "1", max_candidates=16)).steps == 4
    with pytest.raises(InputError, match=r"level 4 .* max_size=3"):
        APRIORI.work(problem_of(table, "1", max_candidates=15))


def test_a_raised_limit_still_does_not_exhaust_memory(monkeypatch):
    monkeypatch.setattr("crosskernel.system.memory.free_host_bytes", lambda: 1 << 27)
    with pytest.raises(InputError, match=r"level 2 needs .* of memory"):
        APRIORI.work(problem_of(np.ones((1, 3000), bool), "1", max_candidates=10**12))


def test_work_counts_each_levels_candidates_and_items():
    """Of five bitsets, three are frequent items: 5, 3 and 1 candidates, on 32 words."""
    work = APRIORI.work(problem_of(np.array([[1, 1, 1, 0]] * 4), "0.5"))
    assert (work.steps, work.flops_per_step) == (3, 2 * 32 * (5 + 3 + 1) // 3)
    assert work.bytes_per_step == 128 * (5 + 3 + 3) // 3
    assert (work.reduction_bytes, work.uses_per_byte) == (4 * 5, (5 + 2 * 3 + 3 * 1) / 5)


def test_a_part_of_sorted_baskets_has_about_the_same_candidates():
    table = random_table(64 * 1024, 12, 0.6)
    problem = problem_of(table[np.lexsort(table.T)], "0.1")
    part, whole = map(APRIORI.work, (APRIORI.shrink(problem, 1 / 4), problem))
    share = part.steps * part.flops_per_step / (whole.steps * whole.flops_per_step)
    assert share == pytest.approx(1 / 4, rel=0.15)


@pytest.mark.parametrize("max_candidates", [200, 10**6])
def test_a_part_that_would_be_more_work_is_the_whole(max_candidates):
    """All that it would take are the baskets that hold every item."""
    table = np.repeat((np.arange(64 * 1024) // 32 % 4 == 0)[:, None], 10, axis=1)
    problem = problem_of(table, "0.5", max_candidates=max_candidates)
    assert APRIORI.shrink(problem, 1 / 4) is problem


def test_a_part_has_a_group_of_baskets_for_each_of_16_threads():
    problem = problem_of(random_table(64 * 1024, 4, 0.8), "0.3")
    assert len(APRIORI.shrink(problem, 1 / 4096).inputs["baskets"]) == 16


def test_shards_that_merge_their_counts_find_what_the_whole_does():
    """A shard of one basket has no way to know the threshold but from the merged counts."""
    table = random_table(1025, 6, 0.8)
    problem = problem_of(table, "0.3")
    other = candidates.Search(7, problem.params)
    held = np.column_stack([np.ones(1024, bool), table[:1024]])

    def merge(counts):
        counts += held[:, other.candidates].all(axis=2).sum(axis=0, dtype=np.int32)
        other.advance(counts)

    shard = problem.inputs["baskets"][1:]
    job = Job(problem.params, {"baskets": shard.shape}, {"block": 64}, Hardware(1), InPlace())
    job.arrays, job.merge = SimpleNamespace(baskets=shard), merge
    assert_right(APRIORI, problem, import_file(APRIORI.folder / "numpy_simple.py").run(job))


@pytest.mark.parametrize(
    "problem",
    [
        problem_of(np.arange(100)[:, None] < [7, 100, 6], "0.07"),
        problem_of(random_table(1500, 8, 0.7), "0.1", max_size=3),
        problem_of(np.zeros((5, 0), bool), "0.5"),
        problem_of(random_table(2100, 40, 0.1), "0.005"),
    ],
    ids=["low memory, at the threshold", "all at once", "no items", "sparse"],
)
@pytest.mark.parametrize("peer", APRIORI.peers(), ids=lambda peer: peer.name)
def test_peers_solve_the_same_problem(compute, peer, problem):
    assert_right(APRIORI, problem, compute(APRIORI, peer, problem))


@pytest.mark.parametrize("peer", APRIORI.peers(), ids=lambda peer: peer.name)
def test_a_peer_mines_baskets_that_were_overwritten_in_place(peer):
    for module in peer.requires:
        pytest.importorskip(module)
    problem = problem_of(random_table(100, 5, 0.8), "0.3")
    job = Job(problem.params, {}, {}, Hardware(1), InPlace(), problem.inputs)
    peer.run(job)
    other = APRIORI.perturb(problem, np.random.default_rng(0))
    problem.inputs["baskets"][:] = other.inputs["baskets"]
    assert_right(APRIORI, other, peer.audit(job))


@pytest.mark.parametrize(
    "table",
    [random_table(1500, 8, 0.7), np.ones((40, 4), bool), np.ones((1, 1), bool)],
    ids=["random", "items alike", "one basket"],
)
def test_the_first_answer_is_wrong_for_the_second_input(table):
    apriori, problem = definition_of(APRIORI), problem_of(table, "0.1")
    first = apriori.oracle(problem)
    other = apriori.perturb(problem, np.random.default_rng(0))
    before, after = problem.inputs["baskets"], other.inputs["baskets"]
    assert (after.shape, after.dtype, other.params) == (before.shape, before.dtype, problem.params)
    assert_right(APRIORI, problem, first)
    assert not apriori.check(other, first, apriori.oracle(other)).passed
    assert apriori.work(other).reduction_bytes <= apriori.work(problem).reduction_bytes
