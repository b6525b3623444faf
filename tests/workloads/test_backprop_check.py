"""Backprop's oracle and check: what they catch, and what they decline to judge."""

import dataclasses
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from perturbing import assert_perturbs
from scipy.special import expit
from support import definition_of

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError
from crosskernel.system.modules import import_file

BACKPROP = find_workload("backprop")
BUGS = (
    "no update",
    "no momentum in w1",
    "no momentum in w2",
    "last row skipped",
    "last input not updated",
    "last input not summed",
    "bias not updated",
    "bias not summed",
    "stale hidden layer",
    "sums before the update",
    "deltas from the new w2",
    "previous changes left from another run",
    "TF32",
)


def tf32(values):
    return ((values.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


def train(problem, bug=None):
    given, p = problem.inputs, problem.params
    w1, w2 = given["start1"].copy(), given["start2"][:, 0].copy()
    change1, change2, sums = np.zeros_like(w1), np.zeros_like(w2), None
    if bug == "previous changes left from another run":
        change1 += (train(problem)["w1"] - w1) / len(given["rows"])
    summed = {"last input not summed": slice(-1), "bias not summed": slice(1, None)}
    updated = {"last input not updated": slice(-1), "bias not updated": slice(1, None)}
    updated["no update"] = slice(0)
    terms, moved = summed.get(bug, slice(None)), updated.get(bug, slice(None))
    rows = given["rows"][: -1 if bug == "last row skipped" else None]
    for row, target in zip(rows, given["targets"], strict=False):
        x = np.insert(row, 0, 1)
        if bug == "TF32":
            sums = tf32(x) @ tf32(w1)
        elif bug == "sums before the update":
            sums = x @ (w1 - change1)
        elif bug == "one long sum":
            sums = np.cumsum(x[:, None] * w1, axis=0)[-1]
        elif bug != "stale hidden layer" or sums is None:
            sums = x[terms] @ w1[terms]
        hidden = np.insert(expit(sums), 0, 1)
        output = expit(hidden @ w2)
        delta = p.rate * (target - output) * output * (1 - output)
        change2 = delta * hidden + p.momentum * (bug != "no momentum in w2") * change2
        back = w2 + change2 if bug == "deltas from the new w2" else w2
        change1 *= p.momentum * (bug != "no momentum in w1")
        change1 += np.outer(x, (delta * back * hidden * (1 - hidden))[1:])
        w1[moved] += change1[moved]
        w2 += change2
    return {"w1": w1, "w2": w2[:, None], "last_output": np.array([output])}


@cache
def case(size):
    problem = BACKPROP.make(BACKPROP.cases["rodinia"], size, {})
    return problem, BACKPROP.oracle(problem)


@pytest.mark.parametrize("size", ["tiny", "full"])
@pytest.mark.parametrize("order", [None, "one long sum"])
def test_float32_passes_in_any_order_of_sums(size, order):
    problem, expected = case(size)
    check = BACKPROP.check(problem, train(problem, order), expected)
    assert check.passed, check.detail


@pytest.mark.parametrize("size", ["tiny", "full"])
@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(size, bug):
    problem, expected = case(size)
    assert not BACKPROP.check(problem, train(problem, bug), expected).passed


@pytest.mark.parametrize("name", ["w1", "w2", "last_output"])
@pytest.mark.parametrize("spoil", [np.zeros_like, lambda a: a * np.nan, lambda a: a[:0]])
def test_each_output_is_checked(name, spoil):
    problem, expected = case("tiny")
    outputs = train(problem)
    check = BACKPROP.check(problem, outputs | {name: spoil(outputs[name])}, expected)
    assert not check.passed
    assert name in check.detail


def test_a_generated_case_whose_gradient_vanishes_is_refused():
    """With inputs of one sign, the first update moves every later sum a long way."""
    problem, _ = case("full")
    inputs = {**problem.inputs, "rows": np.abs(problem.inputs["rows"]) + 1}
    with pytest.raises(InputError, match="gradient vanishes at step 2"):
        BACKPROP.oracle(dataclasses.replace(problem, inputs=inputs))


@pytest.mark.parametrize(
    ("scale", "settings"), [(1e9, {}), (1, {"rate": "1e-7"})], ids=["saturated", "too-slow"]
)
def test_a_change_that_rounding_would_hide_is_refused(tmp_path, scale, settings):
    np.save(tmp_path / "rows.npy", scale * np.random.default_rng(0).uniform(-1, 1, (9, 4)))
    with pytest.raises(InputError, match="no result could be checked"):
        BACKPROP.oracle(BACKPROP.read([tmp_path / "rows.npy"], settings))


def test_the_cases_least_bytes_are_sixteen_a_weight():
    work = BACKPROP.work(case("full")[0])
    assert (work.bytes_per_step, work.steps) == (16 * 65_536 * 16, 8)


@pytest.mark.parametrize(("rows", "epochs"), [(8, 1), (1000, 1), (3, 400), (20, 1)])
def test_shrinking_keeps_about_the_fraction_asked_for(rows, epochs, monkeypatch):
    monkeypatch.setattr(definition_of(BACKPROP), "_LEAST_WEIGHTS", 1)
    settings = {"inputs": 200, "rows": rows, "epochs": epochs}
    problem = BACKPROP.make(BACKPROP.cases["rodinia"], "tiny", settings)
    part = BACKPROP.shrink(problem, 0.1)
    kept, whole = (w.flops_per_step * w.steps for w in map(BACKPROP.work, (part, problem)))
    assert kept / whole == pytest.approx(0.1, rel=0.1)
    assert len(part.inputs["start1"]) == part.inputs["rows"].shape[1] + 1


def test_a_part_has_work_for_sixteen_threads():
    whole = BACKPROP.make(BACKPROP.cases["large"], "small", {"inputs": 2**18 + 99})
    rows = BACKPROP.shrink(whole, 1e-6).inputs["rows"]
    tuned = import_file(BACKPROP.folder / "numpy_tuned.py")
    job = SimpleNamespace(
        params=whole.params,
        shapes={"rows": rows.shape},
        tuning={"block": tuned.TUNABLE["block"][0]},
        hardware=SimpleNamespace(processors=16),
    )
    assert (rows.shape[1], tuned.plan(job)[1]) == (2**18, 16)


def test_the_weights_of_a_small_input_are_judged_at_their_own_scale():
    problem = BACKPROP.make(BACKPROP.cases["rodinia"], "full", {})
    problem.inputs["rows"][:, 7] *= 1e-2
    problem.inputs["rows"][:, 8] = 0
    expected, outputs = BACKPROP.oracle(problem), train(problem)
    assert BACKPROP.check(problem, outputs, expected).passed
    outputs["w1"][8] += expected["w1_tolerance"] * np.abs(expected["w1_change"]).max() / 10
    assert not BACKPROP.check(problem, outputs, expected).passed


@pytest.mark.parametrize("hidden", [1, 16])
def test_a_second_input_has_another_answer(hidden):
    problem = BACKPROP.make(BACKPROP.cases["rodinia"], "tiny", {"hidden": hidden})
    second = assert_perturbs(BACKPROP, problem, train)
    assert train(second)["last_output"] == pytest.approx(1 - train(problem)["last_output"], 1e-5)


def test_the_compiled_peer_keeps_nothing_from_the_call_before(monkeypatch):
    """On the GPU with a real graph if there is one."""
    torch, peers = pytest.importorskip("torch"), import_file(BACKPROP.folder / "peers.py")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        monkeypatch.setattr(torch, "compile", lambda function, **options: function)
    first = BACKPROP.make(BACKPROP.cases["rodinia"], "tiny", {"epochs": 2})
    for problem in (first, BACKPROP.perturb(first, np.random.default_rng(0))):
        arrays = {name: torch.tensor(a, device=device) for name, a in problem.inputs.items()}
        job = SimpleNamespace(params=problem.params, arrays=SimpleNamespace(**arrays))
        outputs = {name: a.cpu().numpy() for name, a in peers.compiled(job).items()}
        assert BACKPROP.check(problem, outputs, BACKPROP.oracle(problem)).passed
