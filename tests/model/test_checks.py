import numpy as np
import pytest

from crosskernel.model.checks.elements import close, exact, worst_of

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


@pytest.mark.parametrize(
    ("where", "value", "pattern"),
    [
        (np.s_[:, -1], 0, "the last column, all 0"),
        (np.s_[512:], np.nan, "every row from 512 on, all NaN, as if unwritten"),
        (np.s_[:], np.nan, "all NaN, as if unwritten"),
        (np.s_[:, 31::32], 2, "one column in every 32, from 31 to 287, all 2"),
        (np.s_[3:6, 7], np.arange(2, 5), None),
        (np.s_[3:8, 7], np.arange(2, 7), "within rows 3 to 7, within column 7"),
    ],
)
def test_a_failure_names_its_pattern(where, value, pattern):
    expected = np.ones((700, 300))
    got = np.asfortranarray(expected, np.float32)
    got[where] = value
    for check in (close("y", got, expected, 1e-5), exact("y", got, expected)):
        assert check.mismatches == got[where].size
        assert check.detail.endswith(f"are off): {pattern}" if pattern else "are off)")


def test_a_scale_is_a_number_or_broadcasts():
    expected = np.zeros((3, 2))
    got = expected + np.array([1e-6, 1e-3])
    assert close("y", got, expected, 1e-5, 1000).passed
    assert close("y", got, expected, 1e-5, np.array([1, 1000])).passed
    assert close("y", got, expected, 1e-5, np.array([1000, 1])).mismatches == 3


@pytest.mark.parametrize("scale", [np.inf, np.nan])
def test_a_scale_that_is_not_finite_allows_no_more(scale):
    expected = np.array([1, -np.inf])
    assert close("y", expected, expected, 1e-5, scale).passed
    assert not close("y", np.array([99, -np.inf]), expected, 1e-5, scale).passed


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (2, 3, 4)])
@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.uint8])
@pytest.mark.parametrize("tolerance", [0, 1e-5])
def test_any_shape_and_type(shape, dtype, tolerance):
    ones, twos = np.ones(shape, dtype), np.full(shape, 2, dtype)
    assert close("y", ones, ones, tolerance).passed
    assert close("y", ones, twos, tolerance).mismatches == ones.size
    assert exact("y", ones, twos).mismatches == ones.size


def test_whole_numbers_are_shown_whole():
    check = exact("y", np.array([12345678901]), np.array([12345678902]))
    assert check.detail == "y[0] is 12345678901, expected 12345678902 (1 of 1 are off)"
