"""Checks that overlook an output, or part of one, or that return no Check."""

from types import SimpleNamespace

import numpy as np
import pytest
from judging import judge_of, normal

from crosskernel import kit
from crosskernel.model.checks.judge import Judge

X = normal(13, 301)


def first_rows(problem, outputs, expected):
    return kit.close("y", outputs["y"][:4], expected["y"][:4], 1e-5)


def only_first_rows(y, rest=np.nan):
    return np.where(np.arange(13)[:, None] < 4, y, rest)


def judge_of_two(oracle):
    """Its check never looks at z."""

    def check(problem, outputs, expected):
        return kit.close("y", outputs["y"], expected["y"], 1e-5)

    workload = SimpleNamespace(definition="mine", oracle=lambda _: oracle, check=check)
    outputs = dict.fromkeys("yz", kit.Buffer(X.shape))
    return Judge(workload, kit.Problem({"x": X}, outputs, None, "a case"))


@pytest.mark.parametrize("result", [True, np.False_, 0.0, (True, "fine")])
def test_a_check_must_return_a_check(result):
    with pytest.raises(kit.InputError, match=r'workload.py: "check" returns \w+, not a kit.Check'):
        judge_of(np.exp, X, check=lambda *_: result).check({"y": np.exp(X)})


def test_rows_that_the_check_overlooks_must_still_be_written():
    judge = judge_of(np.exp, X, check=first_rows)
    assert judge.check({"y": np.exp(X)}).passed
    check = judge.check({"y": only_first_rows(np.exp(X))})
    assert (check.passed, check.mismatches) == (False, 9 * 301)
    assert "every row from 4 on, all NaN" in check.detail


@pytest.mark.parametrize("rest", [0, -1, 1e30, np.nan, np.inf, X])
def test_part_of_an_output_may_be_unused(rest):
    judge = judge_of(lambda x: only_first_rows(np.exp(x), rest), X, check=first_rows)
    assert judge.check({"y": only_first_rows(np.exp(X))}).passed


def test_an_output_that_the_check_overlooks():
    judge = judge_of_two({"y": np.exp(X), "z": X * X})
    assert not judge.check({"y": np.exp(X), "z": np.full_like(X, np.nan)}).passed
    with pytest.raises(kit.InputError, match=r"too weak.*zeros as z"):
        judge.check({"y": np.exp(X), "z": X * X})


@pytest.mark.parametrize("more", [{}, {"z": np.zeros_like(X)}])
def test_an_output_for_which_the_oracle_has_no_results_is_free(more):
    judge = judge_of_two({"y": np.exp(X), **more})
    assert judge.check({"y": np.exp(X), "z": np.full_like(X, np.nan)}).passed


def test_an_output_that_is_audited_may_pass_as_zeros():
    def check(problem, outputs, expected):
        crossed = outputs["z"] * outputs["y"] - outputs["z"] ** 2  # 0 if z is y, or is 0.
        audit = kit.exact("z", crossed, np.zeros_like(crossed))
        return kit.worst_of([audit, kit.close("y", outputs["y"], expected["y"], 1e-5)])

    judge = judge_of_two(right := dict.fromkeys("yz", np.exp(X)))
    judge.workload.check = check
    assert judge.check(right).passed
