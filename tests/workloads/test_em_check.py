"""EM's oracle against a textbook's formulas, and its check against planted bugs."""

import numpy as np
import pytest
from em_problems import EM, blobs, parts_of, plain_step, problem_of
from numpy.testing import assert_allclose

from crosskernel.system.modules import import_file

both_kinds = pytest.mark.parametrize("covariance", ["full", "diag"])


def tf32(values):
    """Rounded to nearest, which is kinder than the truncation that tensor cores do."""
    bits = np.asarray(values, np.float32).view(np.uint32)
    return ((bits + 0x1000) & 0xFFFFE000).view(np.float32)


def float32_step(problem, table, bug):
    points, params = problem.inputs["points"], problem.params
    d, full = points.shape[1], params.full
    weights, means, covariances = parts_of(problem, table.astype(np.float64))
    roots = np.linalg.cholesky(covariances if full else covariances[:, None] * np.eye(d))
    whitening = np.linalg.inv(roots).astype(np.float32)
    constants = -np.log(np.einsum("cii->ci", roots)).sum(axis=1) - d / 2 * np.log(2 * np.pi)
    constants += np.log(1 / len(weights) if bug == "weights ignored" else weights)
    gaps = points - means.astype(np.float32)[:, None]
    left, right = gaps, whitening if bug == "transposed" else whitening.mT
    whitened = tf32(left) @ tf32(right) if bug == "TF32 in E" else left @ right
    scores = constants.astype(np.float32)[:, None] - (whitened**2).sum(axis=2) / 2
    totals = np.logaddexp.reduce(scores, axis=0)
    shares = np.exp(scores - totals)
    if bug == "hard shares":
        shares = np.float32(shares == shares.max(axis=0))
    shares[:, -1] *= bug != "last row skipped"
    counts, weighted = shares.sum(axis=1, dtype=np.float64)[:, None], shares[:, :, None] * gaps
    shifts = weighted.sum(axis=1, dtype=np.float64) / counts
    seconds = tf32(weighted.mT) @ tf32(gaps) if bug == "TF32 in M" else weighted.mT @ gaps
    seconds = seconds / (counts - (bug == "sample variance"))[:, :, None]
    covariances = seconds - shifts[:, :, None] * shifts[:, None] * (bug != "about the old mean")
    if bug == "raw moments":
        raw = (shares[:, :, None] * points).mT @ points / counts[:, :, None]
        covariances = raw - (means + shifts)[:, :, None] * (means + shifts)[:, None]
    covariances += params.reg * np.eye(d) * (bug != "no reg")
    kept = covariances.reshape(len(means), -1) if full else np.einsum("cii->ci", covariances)
    return totals.mean(dtype=np.float64), np.hstack([counts / len(points), means + shifts, kept])


def float32_run(problem, bug=None):
    tables, means = [problem.inputs["start"]], []
    for step in range(problem.params.iterations + 1):
        mean, table = float32_step(problem, tables[-1], bug)
        stands_still = bug == "a step skipped" and step == 1
        tables.append(tables[-1] if stands_still else table.astype(np.float32))
        means.append(mean)
    return {"previous": tables[-3], "mixture": tables[-2], "log_likelihoods": np.array(means)}


def judge(problem, outputs):
    return EM.check(problem, outputs, EM.oracle(problem))


@both_kinds
@pytest.mark.parametrize("tight", [False, True])
def test_the_oracle_follows_the_textbook(covariance, tight):
    points = blobs(4)
    if tight:  # Too far out, for its width, for an expanded square.
        points[::5] = 1e3 + 1e-2 * points[::5]
    problem = problem_of(points, covariance=covariance, iterations=5)
    table, means = problem.inputs["start"], []
    for _ in range(6):
        last, (mean, table) = table, plain_step(problem, table)
        means.append(mean)
    expected = EM.oracle(problem)
    assert_allclose(expected["mixture"], last, rtol=1e-8, atol=1e-12)
    assert_allclose(expected["log_likelihoods"], means, rtol=1e-9)


@both_kinds
def test_the_oracle_keeps_reg_exact_when_a_component_collapses_in_one_step(covariance):
    points = blobs(40) * 1e4
    points[::7] = 3e5
    problem = problem_of(points, covariance=covariance, iterations=1)
    covariances = parts_of(problem, EM.oracle(problem)["mixture"])[2]
    assert covariances[0].max() == pytest.approx(1e-6)


def test_an_indefinite_covariance_is_whitened_by_the_size_of_its_pivots():
    whiten = import_file(EM.folder / "mixture.py").whiten
    covariances = np.array([np.cov(blobs(3).T), [[4, 2, 0], [2, 0.75, 0], [0, 0, 9]]])
    sound, indefinite = whiten(covariances)
    assert_allclose(sound, np.linalg.inv(np.linalg.cholesky(covariances[0])), atol=1e-14)
    assert_allclose(indefinite, [[0.5, 0, 0], [-1, 2, 0], [0, 0, 1 / 3]])


@both_kinds
def test_the_start(covariance):
    points = blobs(3).astype(np.float32) + 1e4
    problem = problem_of(points, k=4, covariance=covariance, reg=0.5)
    weights, means, covariances = parts_of(problem, problem.inputs["start"])
    variances = points.var(axis=0, dtype=np.float64) + 0.5
    assert (weights.tolist(), means.tolist()) == ([0.25] * 4, points[:4].tolist())
    assert_allclose(covariances[3], np.diag(variances) if covariance == "full" else variances)


@both_kinds
@pytest.mark.parametrize("seed", range(6))
def test_plain_float32_passes_after_twenty_steps(covariance, seed):
    problem = problem_of(blobs(2 + seed, 500, seed), 2 + seed, covariance, iterations=20)
    check = judge(problem, float32_run(problem))
    assert check.passed and check.error < 0.5 and not check.detail


@both_kinds
@pytest.mark.parametrize(
    "bug",
    [
        "TF32 in E",
        "TF32 in M",
        "weights ignored",
        "hard shares",
        "last row skipped",
        "sample variance",
        "about the old mean",
        "raw moments",
        "no reg",
        "a step skipped",
    ],
)
def test_planted_bugs_are_caught(covariance, bug):
    points = blobs(8) + 100 * (bug == "raw moments")
    problem = problem_of(points, covariance=covariance, iterations=20, reg=1e-3)
    assert judge(problem, float32_run(problem)).passed
    assert not judge(problem, float32_run(problem, bug)).passed


def test_a_transposed_factor_is_caught():
    problem = problem_of(blobs(3))
    assert "log-likelihoods" in judge(problem, float32_run(problem, "transposed")).detail


@pytest.mark.parametrize("case", EM.cases)
def test_tf32_is_caught_in_the_cases(case):
    problem = EM.make(EM.cases[case], "small", {"rows": 2_048, "k": 8, "iterations": 2})
    assert judge(problem, float32_run(problem)).passed
    assert not judge(problem, float32_run(problem, "TF32 in E")).passed


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda o, start: o["mixture"].fill(0), "not positive"),
        (lambda o, start: o["mixture"].fill(np.nan), "mixture holds"),
        (lambda o, start: o["log_likelihoods"].fill(0), "log-likelihoods"),
        (lambda o, start: o.update(log_likelihoods=2 * o["log_likelihoods"]), "log-likelihoods"),
        (lambda o, start: o.update(log_likelihoods=o["log_likelihoods"][1:]), "has shape"),
        (lambda o, start: o.update(mixture=o["previous"]), "means["),
        (lambda o, start: o.update(mixture=start, previous=start), "weights["),
        (lambda o, start: o["mixture"].put(5, 0), "covariances[0, 0, 1]"),
    ],
)
def test_stale_and_malformed_outputs_are_caught(spoil, words):
    problem = problem_of(blobs(3))
    outputs = float32_run(problem)
    spoil(outputs, problem.inputs["start"])
    check = judge(problem, outputs)
    assert not check.passed and words in check.detail


def test_a_run_that_magnifies_rounding_is_compared_only_until_it_does():
    """Twin components stay twins in exact arithmetic, and the least difference parts them."""
    points = blobs(2)
    points[::2] += 8
    points[1] = points[0]
    exact, rounded = (problem_of(points, 2, "diag", iterations=40, init="first") for _ in range(2))
    rounded.inputs["start"][1, 1] *= 1 + 2**-22
    outputs, expected = float32_run(rounded), EM.oracle(exact)
    assert outputs["log_likelihoods"][-1] > expected["log_likelihoods"][-1] + 0.01
    check = EM.check(exact, outputs, expected)
    assert check.passed and "rounding changes the run from step" in check.detail
    outputs["log_likelihoods"][1] += 1e-3
    assert not EM.check(exact, outputs, expected).passed


@both_kinds
def test_a_perturbed_problem_has_another_answer(covariance):
    problem = problem_of(blobs(3), covariance=covariance)
    other = EM.perturb(problem, np.random.default_rng(0))
    assert (other.outputs, other.params) == (problem.outputs, problem.params)
    assert judge(other, float32_run(other)).passed
    assert not judge(other, float32_run(problem)).passed
