"""Needleman–Wunsch's oracle, check, peers and parts."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from support import assert_right, definition_of

from crosskernel.model.backend import Hardware
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.system.modules import import_file

NW = find_workload("nw")
nw, inputs = definition_of(NW), import_file(NW.folder / "inputs.py")
(SIMPLE, _) = NW.implementations(["numpy"])
DIAGONAL, WEST, NORTH = nw.DIAGONAL, nw.WEST, nw.NORTH


def unequal(rows, cols, **chosen):
    params, rng = nw.Params(**chosen), np.random.default_rng(0)
    scoring = NW.make(NW.cases["long"], "tiny", {}).context["scoring"]
    firsts, seconds = (rng.integers(0, 24, sum(lengths), np.uint8) for lengths in (rows, cols))
    return inputs.alignment(firsts, np.array(rows), seconds, np.array(cols), scoring, params)


@pytest.fixture(scope="module")
def solved(compute):
    problem = NW.make(NW.cases["rodinia"], "tiny", {"pairs": 3})
    return problem, compute(NW, SIMPLE, problem), nw.oracle(problem)


@pytest.mark.parametrize("traceback", [True, False])
@pytest.mark.parametrize("gap", [0, 3, 10])
@pytest.mark.parametrize("peer", NW.peers(), ids=lambda peer: peer.name)
def test_the_oracle_and_the_peers_agree(compute, peer, gap, traceback):
    rows, cols = np.random.default_rng(gap).integers(0, 70, (2, 60)).tolist()
    problem = unequal([*rows, 0, 0, 4], [*cols, 0, 4, 0], gap=gap, traceback=traceback)
    assert_right(NW, problem, compute(NW, peer, problem))


@pytest.mark.parametrize("traceback", [True, False])
@pytest.mark.parametrize("largest", [9, 250, 100_000])
@pytest.mark.parametrize("peer", NW.peers(), ids=lambda peer: peer.name)
def test_peers_take_a_lopsided_matrix_and_scores_beyond_16_bits(compute, peer, largest, traceback):
    problem = unequal([60, 5, 300], [70, 90, 200], gap=largest // 2, traceback=traceback)
    matrix = np.random.default_rng(0).integers(-largest, largest, (27, 27), np.int32)
    residues = problem.inputs["residues"] + np.uint8(3)
    problem = dataclasses.replace(
        problem, inputs={**problem.inputs, "matrix": matrix, "residues": residues}
    )
    assert_right(NW, problem, compute(NW, peer, problem))


@pytest.mark.parametrize("traceback", [True, False])
@pytest.mark.parametrize("lengths", [([1], [1]), ([4], [3]), ([300], [300]), ([9, 0], [20, 2])])
def test_the_first_answer_is_wrong_for_the_second_input(compute, lengths, traceback):
    problem = unequal(*lengths, traceback=traceback)
    outputs = compute(NW, SIMPLE, problem)
    for seed in range(5):
        other = nw.perturb(problem, np.random.default_rng(seed))
        assert not nw.check(other, outputs, nw.oracle(other)).passed
    for name, array in problem.inputs.items():
        assert (other.inputs[name].shape, other.inputs[name].dtype) == (array.shape, array.dtype)
        assert name == "residues" or (other.inputs[name] == array).all()
    assert_right(NW, other, compute(NW, SIMPLE, other))


def test_a_score_that_is_off_by_one_is_wrong(solved):
    problem, outputs, expected = solved
    assert nw.check(problem, outputs, expected).passed
    check = nw.check(problem, {**outputs, "scores": outputs["scores"] + [0, 0, 1]}, expected)
    assert not check.passed
    assert "scores[2]" in check.detail


def with_last_path(outputs, change):
    *others, last = np.split(outputs["paths"], outputs["path_lengths"].cumsum()[:-1])
    paths = [*others, np.array(change(last.tolist()), np.uint8)]
    return {"paths": np.concatenate(paths), "path_lengths": np.array([len(p) for p in paths])}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda path: path[::-1], "rescored alignments[2]"),
        (lambda path: sorted(path), "rescored alignments[2]"),
        (lambda path: [NORTH] * 27 + [WEST] * 37, "rescored alignments[2]"),
        (lambda path: path[1:], "alignment 2 does not use each residue once"),
        (lambda path: [-move % 3 for move in path], "alignment 2 does not use each residue once"),
        (lambda path: [move or 85 for move in path], "alignment 2 does not use each residue once"),
    ],
    ids=["backwards", "gaps last", "all gaps", "short", "transposed", "unwritten moves"],
)
def test_a_bad_alignment_is_wrong_even_with_the_right_score(solved, change, words):
    problem, outputs, expected = solved
    check = nw.check(problem, {**outputs, **with_last_path(outputs, change)}, expected)
    assert not check.passed
    assert words in check.detail


def test_a_last_length_that_is_not_its_paths_is_wrong(solved):
    problem, outputs, expected = solved
    lengths = outputs["path_lengths"] * [1, 1, 0]
    assert "add up" in nw.check(problem, {**outputs, "path_lengths": lengths}, expected).detail


def test_a_move_that_does_not_exist_is_wrong_even_where_it_scores_the_same():
    """Skipping both residues for one gap's price would tie with this mismatch."""
    problem = unequal([1], [1], gap=2)
    problem.inputs["residues"][:] = [0, 3, 0]
    expected = nw.oracle(problem)
    assert expected["scores"].tolist() == [-2]
    for move in (DIAGONAL, -1):
        outputs = {**expected, "paths": np.array([move]), "path_lengths": np.array([1])}
        assert nw.check(problem, outputs, expected).passed == (move == DIAGONAL)


def test_a_skipped_traceback_is_wrong(solved):
    problem, outputs, expected = solved
    assert not nw.check(problem, {"scores": outputs["scores"]}, expected).passed


def scores_with(problem, bug):
    matrix, gap, scores = problem.inputs["matrix"], problem.params.gap, []
    for first, second in nw.sequences_of(problem.inputs["residues"], problem.inputs["pairs"]):
        table = -gap * np.add.outer(np.arange(len(first) + 1), np.arange(len(second) + 1))
        table *= bug != "free leading gaps"
        for i, j in np.ndindex(len(first), len(second)):
            west = table[i + 1, j] - gap - 999 * (bug == "an edge not handed on" and j % 4 == 0)
            best = max(table[i, j] + matrix[first[i], second[j]], west, table[i, j + 1] - gap)
            table[i + 1, j + 1] = max(best, 0) if bug == "local" else best
        scores.append(table[-1 - (bug == "last row skipped"), -1])
    return np.array(scores, np.int32)


@pytest.mark.parametrize(
    "bug", [None, "free leading gaps", "an edge not handed on", "local", "last row skipped"]
)
def test_planted_bugs_change_the_scores_of_a_case(bug):
    problem = NW.make(NW.cases["batch"], "tiny", {})
    check = nw.check(problem, {"scores": scores_with(problem, bug)}, nw.oracle(problem))
    assert check.passed == (bug is None)


def test_work_counts_three_operations_a_cell_beyond_32_bits():
    problem = unequal([70_000, 3], [70_000, 0], traceback=False)
    assert nw.work(problem).flops_per_step == 3 * 70_000**2


@pytest.mark.parametrize(("asked", "given"), [(2, 2), (8, 8), (1024, 8)])
def test_a_part_of_one_pair_has_the_same_share_of_cells_and_of_launches(asked, given):
    problem = unequal([2_048], [3_072])
    part = nw.shrink(problem, 1 / asked)
    assert nw.work(part).flops_per_step * given == nw.work(problem).flops_per_step
    diagonals = part.inputs["pairs"][:, [nw.HEIGHT, nw.WIDTH]].sum(axis=1).max()
    assert diagonals * given == 2_048 + 3_072


def test_a_part_of_a_batch_keeps_whole_pairs_and_the_longest(monkeypatch):
    monkeypatch.setattr(nw, "_LEAST_COLUMNS", 1)
    lengths = [5, 40, 7, 90, 6, 30, 8, 20]
    problem = unequal(lengths, lengths)
    part = nw.shrink(problem, 1 / 4)
    assert part.inputs["pairs"][:, nw.HEIGHT].tolist() == [90, 8]
    assert nw.oracle(part)["scores"].tolist() == nw.oracle(problem)["scores"][[3, 6]].tolist()


@pytest.mark.parametrize("fraction", [1, 1 / 2, 1 / 32, 1 / 4096])
def test_tuned_numpy_has_a_group_for_each_of_16_threads_on_any_part(monkeypatch, fraction):
    whole = unequal([2] * 16_384, [256] * 16_384, traceback=False)
    part, tuned, groups = nw.shrink(whole, fraction), import_file(NW.folder / "numpy_tuned.py"), []
    monkeypatch.setattr(tuned, "sweep", lambda job, weights, group: groups.append(len(group)))
    job = Job(part.params, {}, {"group": tuned.TUNABLE["group"][0]}, Hardware(16), None)
    job.arrays = SimpleNamespace(**part.inputs)
    tuned.run(job)
    assert groups == [16_384 * max(fraction, 1 / 4) / 16] * 16
