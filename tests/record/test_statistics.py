import numpy as np

from crosskernel.harness.measuring.sampling import sample
from crosskernel.harness.options import make_options
from crosskernel.record.schema import Timing
from crosskernel.record.statistics import ranks, scaled, summarise, tied


def timing(median, half_width):
    return Timing(median, median - half_width, median + half_width, (median,))


def test_the_interval_holds_the_true_median_about_as_often_as_it_claims():
    rng = np.random.default_rng(0)
    intervals = [summarise(rng.lognormal(0, 0.3, 15)) for _ in range(200)]
    assert 180 <= sum(t.low_s <= 1 <= t.high_s for t in intervals) < 200


def test_rows_that_cannot_be_told_apart_share_a_rank():
    assert tied(timing(1, 0.2), timing(1.3, 0.2))
    assert tied(timing(1, 0), timing(1.02, 0))
    assert ranks([timing(2, 0.01), timing(1, 0.2), timing(1.3, 0.2)]) == [3, 1, 1]


def test_extrapolating_keeps_the_samples_as_measured():
    assert scaled(timing(1, 0.5), 4) == Timing(4, 2, 6, (1,))


def test_sampling_goes_on_only_while_the_interval_is_wide():
    policy, rng = make_options().policy(), np.random.default_rng(0)
    assert len(sample(lambda: 1e-6, policy).samples_s) == 2 * policy.min_rounds
    assert len(sample(lambda: rng.uniform(1e-6, 2e-6), policy).samples_s) > 2 * policy.min_rounds
    assert len(sample(lambda: 60.0, policy).samples_s) == policy.min_rounds
