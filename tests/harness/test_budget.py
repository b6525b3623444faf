"""Choosing the part to run, against implementations whose times are known."""

import pytest

from crosskernel.harness.planning.budget import (
    DOUBTFUL,
    STRETCH,
    choose_fraction,
    first_fraction,
    growth,
)
from crosskernel.model.problem import Work

FIRSTS = pytest.mark.parametrize("first", [1, 2**-4, 2**-12])


@FIRSTS
def test_work_within_the_budget_runs_whole(first):
    assert choose_fraction(lambda f: 0.5 + 2 * f, first, 1, budget_s=3) == 1


@FIRSTS
@pytest.mark.parametrize(
    ("budget_s", "expected"), [(0.2, 2**-9), (0.5, 2**-8), (3, 2**-8), (50, 2**-3)]
)
def test_a_part_takes_a_quarter_of_the_budget_or_up_to_half_a_second(first, budget_s, expected):
    assert choose_fraction(lambda f: 100 * f, first, 1, budget_s) == expected


@FIRSTS
@pytest.mark.parametrize("fixed_s", [0, 0.05, 0.2, 0.5, 2])
def test_work_near_the_budget_runs_whole_whatever_its_fixed_cost(first, fixed_s):
    assert choose_fraction(lambda f: fixed_s + (2.5 - fixed_s) * f, first, 1, budget_s=3) == 1


@FIRSTS
@pytest.mark.parametrize(
    "seconds",
    [lambda f: max(0.36, 11.3 * f), lambda f: 0.3 + 12 * f, lambda f: max(0.7, 11.3 * f)],
    ids=["too few rows to fill the device", "a fixed cost", "never within the budget"],
)
def test_a_part_whose_time_is_not_its_work_is_not_scaled_up(first, seconds):
    fraction = choose_fraction(seconds, first, 1, budget_s=0.5)
    assert seconds(fraction) / fraction == pytest.approx(seconds(1), rel=0.2)
    assert seconds(fraction) <= STRETCH * 0.5


@FIRSTS
def test_where_no_affordable_part_stands_for_the_whole_that_shows(first):
    def seconds(fraction):
        return 10 + 50 * fraction

    fraction = choose_fraction(seconds, first, 1, budget_s=3)
    assert fraction < 1
    assert growth(seconds, fraction) < DOUBTFUL


@FIRSTS
def test_a_part_grows_until_it_keeps_every_thread_busy(first):
    def seconds(fraction):
        """One thread takes all of a small part, whose time is then proportional to it too."""
        return 100 * fraction if fraction <= 2**-7 else max(100 * 2**-7, 100 * fraction / 16)

    fraction = choose_fraction(seconds, first, 1, 0.5, idles=lambda fraction: fraction < 2**-3)
    assert seconds(fraction) / fraction == seconds(1)


def test_memory_bounds_the_part():
    assert choose_fraction(lambda f: 0.01, 1, 2**-3, budget_s=3) == 2**-3


@pytest.mark.parametrize("budget_s", [0.5, 2, 3, 10, 60])
def test_a_serial_library_that_takes_minutes_is_first_probed_within_the_budget(budget_s):
    dense_baskets, mlxtend_s = Work(4_064_320, 319_111_648, 10), 300
    assert mlxtend_s * first_fraction(dense_baskets, False, budget_s, serial_peer=True) < budget_s
    assert first_fraction(Work(1000, 1000, 1), False, budget_s, serial_peer=True) == 1
