"""`kit.close` where inputs have an offset or terms cancel, and in every type."""

import numpy as np
import pytest
from judging import F32, gelu, in_order, judge_of, normal, row_softmax, sums
from scipy.spatial.distance import cdist

from crosskernel import kit
from crosskernel.model.checks.automatic import tolerance_for
from crosskernel.model.checks.sensitivity import sensitivity, terms
from crosskernel.model.dtypes import FLOATS

both_tolerances = pytest.mark.parametrize("tolerance", [1e-5, 1e-4])


def centred(x):
    return x - x[:, :1]


def layer_norm(x, total=sums, lost=0):
    deviations = x - total(x)[:, None] / x.shape[1]
    return deviations / np.sqrt(total(deviations**2)[:, None] / (x.shape[1] - lost))


def by_expansion(x):
    return sums(x * x)[:, None] + sums(x * x) - 2 * x @ x.T


@both_tolerances
@pytest.mark.parametrize(
    ("function", "shape", "offset", "bug"),
    [
        (np.diff, (32, 100), 101_325, lambda x: np.diff(x) + 0.5),
        (np.diff, (32, 100), 101_325, lambda x: np.diff(x) * 1.2),
        (np.diff, (100_000,), 101_325, lambda x: np.diff(x) + 0.5),
        (np.diff, (32, 100), 300, lambda x: np.diff(x).astype(np.float16)),
        (centred, (32, 100), 1e6, lambda x: centred(x) * (np.arange(100) < 99)),
        (layer_norm, (32, 1000), 10_000, lambda x: layer_norm(x) * 1.024),
        (layer_norm, (32, 1000), 1000, lambda x: layer_norm(x, lost=1)),
    ],
)
def test_an_offset_in_the_inputs_excuses_only_rounding(function, shape, offset, bug, tolerance):
    x = normal(*shape) + F32(offset)
    judge = judge_of(function, x, tolerance)
    assert judge.check({"y": function(x)}).passed
    assert not judge.check({"y": bug(x).astype(F32)}).passed


@both_tolerances
@pytest.mark.parametrize("offset", [100, 1000, 10_000])
def test_a_long_sum_of_offset_inputs_may_round_more(offset, tolerance):
    x = normal(32, 1000) + F32(offset)
    assert judge_of(layer_norm, x, tolerance).check({"y": layer_norm(x, in_order)}).passed


@pytest.mark.parametrize("width", [2, 50, 1000])
def test_the_number_of_terms_is_measured(width):
    def function(inputs):
        return {"y": sums(inputs["x"])}

    inputs = {"x": normal(200, width)}
    assert width / 3 < terms(function, inputs, sensitivity(function, inputs))["y"] < 3 * width


@both_tolerances
@pytest.mark.parametrize("oracle", [by_expansion, lambda x: cdist(x, x, "sqeuclidean")])
@pytest.mark.parametrize(("dimensions", "spread"), [(32, 1), (3, 100), (512, 0.01)])
def test_squared_distances_by_expansion_on_their_diagonal(oracle, dimensions, spread, tolerance):
    x = spread * normal(64, dimensions)
    judge, y = judge_of(oracle, x, tolerance), by_expansion(x)
    assert judge.check({"y": y}).passed
    assert judge.check({"y": y + np.eye(64, dtype=F32) * y.mean() / 10_000}).mismatches == 64


@pytest.mark.parametrize("oracle", [np.expm1, lambda x: np.exp(x) - 1])
@pytest.mark.parametrize("spread", [0.005, 0.01, 0.1])
def test_exp_less_one_of_small_values(oracle, spread):
    x = spread * normal(32, 100)
    judge = judge_of(oracle, x)
    assert judge.check({"y": np.exp(x) - 1}).passed
    assert not judge.check({"y": x}).passed


def test_small_results_that_do_not_cancel_are_judged_beside_large_ones():
    x = np.linspace(0, 40, 1000, dtype=F32)
    assert judge_of(np.exp, x).check({"y": np.exp(x) * (x > 4)}).mismatches == 100


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("function", [gelu, sums, row_softmax, layer_norm])
def test_every_type_of_input_and_output(function, dtype):
    x = (3 * normal(16, 300)).astype(dtype)
    judge = judge_of(function, x, tolerance_for(dtype), dtype=dtype)
    y = function(x.astype(np.float64 if dtype == "float64" else F32)[:, ::-1])
    y = (y[:, ::-1] if y.ndim == 2 else y).astype(dtype)
    assert judge.check({"y": y}).passed
    assert kit.exact("y", y, y.copy()).passed

    wrong = y.copy()
    wrong.flat[5] = 1000
    for check in (judge.check({"y": wrong}), kit.exact("y", wrong, y)):
        assert "5] is 1000, expected" in check.detail
    assert not judge.check({"y": (y * (1 + 3 * tolerance_for(dtype))).astype(dtype)}).passed


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_untouched_input_is_a_decoy_in_every_type(dtype):
    def loose(problem, outputs, expected):
        return kit.close("y", outputs["y"], expected["y"], 0.5)

    judge = judge_of(lambda x: 1.25 * x, normal(100).astype(dtype), check=loose, dtype=dtype)
    with pytest.raises(kit.InputError, match="the untouched input"):
        judge.check({"y": judge.expected["y"].astype(dtype)})


def test_a_result_beyond_its_types_range_is_infinite():
    got = np.float16([1, -np.inf])
    assert kit.close("y", got, np.array([1, -1e9]), 2**-9).passed
    assert not kit.close("y", got, np.array([1, -6e4]), 2**-9).passed
    assert not kit.close("y", got, np.array([1, 1e9]), 2**-9).passed


def test_integers_are_exact_and_other_types_have_no_default():
    big = np.array([2**60, 7])
    assert not kit.close("y", big - (big > 7), big, tolerance_for(big.dtype)).passed
    with pytest.raises(TypeError, match="complex64 has no default tolerance"):
        tolerance_for(np.complex64)
