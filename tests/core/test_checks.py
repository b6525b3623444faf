import numpy as np
import pytest

from crosskernel.core.checks import close, exact, worst_of

EXPECTED = np.array([3e-6, -1e-6, 2e-6])


def test_zeros_do_not_pass_for_a_small_answer():
    check = close("y", np.zeros(3, np.float32), EXPECTED, 1e-5)
    assert (check.passed, check.error, check.mismatches) == (False, 1, 3)


def test_float32_rounding_passes_and_is_reported():
    check = close("y", EXPECTED.astype(np.float32), EXPECTED, 1e-6)
    assert check.passed
    assert 0 < check.error < 1e-7


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1.001])
def test_one_bad_element_among_many_is_found_and_named(bad):
    expected = np.ones((700, 300))
    got = expected.astype(np.float32)
    got[699, 298] = bad
    for check in (close("y", got, expected, 1e-5), exact("y", got, expected)):
        assert (check.passed, check.mismatches) == (False, 1)
        assert check.detail.startswith("y[699, 298] is")


def test_an_answer_of_zeros_allows_nothing_else():
    assert close("y", np.zeros(2), np.zeros(2), 1e-5).passed
    assert not close("y", np.full(2, 1e-30), np.zeros(2), 1e-5).passed


def test_shapes_are_not_broadcast():
    assert not close("y", np.ones((3, 1)), np.ones(3), 1e-5).passed
    assert not exact("y", np.ones(1), np.ones(3)).passed


def test_one_failure_fails_the_whole():
    good, bad = exact("a", EXPECTED, EXPECTED), exact("b", -EXPECTED, EXPECTED)
    assert worst_of([good, good]).passed
    assert not worst_of([good, bad]).passed
    assert "b[0]" in worst_of([good, bad]).detail
