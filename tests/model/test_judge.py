"""Right and wrong kernels before `kit.close`, with an oracle at hand and without one."""

import numpy as np
import pytest
from judging import F32, gelu, in_order, judge_of, normal, row_softmax, sums

from crosskernel import kit


@pytest.fixture(params=["judged", "direct"])
def verdict(request):
    def of(function, x, got, tolerance=1e-5):
        x, got = np.asarray(x, F32), np.asarray(got, F32)
        if request.param == "judged":
            return judge_of(function, x, tolerance).check({"y": got})
        return kit.close("y", got, function(x.astype(np.float64)), tolerance)

    return of


def same(x):
    return x


def second_difference(x):
    return (x[:-2] + x[2:]) - 2 * x[1:-1]


def cancelling(rows, left=1e-3):
    x = normal(rows, 4096) * normal(rows, 4096, seed=1)
    x[0, -1] -= x[0].sum(dtype=np.float64) - left
    return x


@pytest.mark.parametrize("mask", [-np.inf, -1e9])
@pytest.mark.parametrize("fill", [0, np.nan, 99])
def test_a_causal_mask_sets_no_scale(verdict, mask, fill):
    def masked(x):
        return x + np.triu(np.full(x.shape, mask, x.dtype), 1)

    x = normal(8, 64)
    assert verdict(masked, x, masked(x)).passed
    assert not verdict(masked, x, np.full(x.shape, fill)).passed
    assert not verdict(masked, x, np.where(masked(x) > -100, fill, masked(x))).passed


@pytest.mark.parametrize("v", [np.nan, -1e9, np.inf, -3e38])
@pytest.mark.parametrize("copies", [1, 5])
def test_a_wrong_value_beside_a_huge_one(verdict, v, copies):
    right = [1] + [v] * copies
    assert verdict(same, right, right).passed
    assert verdict(same, right, [99, *right[1:]]).detail.startswith("y[0] is 99, expected 1 ")


@pytest.mark.parametrize("wanted", [np.inf, -np.inf, np.nan, 3e38, 0])
@pytest.mark.parametrize("got", [np.inf, -np.inf, np.nan, 3e38, 0])
def test_values_that_are_not_finite_match_in_place_and_kind(verdict, wanted, got):
    assert verdict(same, [2, wanted], [2, got]).passed == (str(wanted) == str(got))
    assert kit.exact("y", F32([2, got]), F32([2, wanted])).passed == (str(wanted) == str(got))


@pytest.mark.parametrize("huge", [[4e13], [4e13, 3e13, 5e13, 6e13, 7e13]])
def test_small_sums_left_at_zero_beside_huge_ones(verdict, huge):
    def squares(x):
        return (x * x).sum(axis=1)

    x = np.sqrt(F32([13_441_719, 99_219, 1_694, *huge]) / 100)[:, None].repeat(100, axis=1)
    assert verdict(squares, x, squares(x)).passed
    assert verdict(squares, x, [0, 0, 0, *squares(x)[3:]]).mismatches == 3


def test_small_values_of_both_signs_among_many_huge_ones():
    x = normal(100) * np.where(np.arange(100) % 10, F32(1e9), F32(1))
    got = np.where(np.abs(x) < 10, 0, 2 * x)
    assert judge_of(lambda x: 2 * x, x).check({"y": got}).mismatches == 10


@pytest.mark.parametrize("spread", [1, 3, 10])
@pytest.mark.parametrize("cut", [1e-2, 3e-3])
def test_a_softmax_without_its_small_entries(verdict, spread, cut):
    x = spread * normal(13, 301)
    y = row_softmax(x)
    assert verdict(row_softmax, x, y).passed
    assert not verdict(row_softmax, x, np.where(y < cut * y.max(), 0, y), 1e-2).passed


def test_results_below_float32s_range_may_be_zero(verdict):
    x = np.linspace(-200, 0, 301, dtype=F32)
    assert verdict(np.exp, x, np.where(x < -87.4, 0, np.exp(x))).passed


@pytest.mark.parametrize("kernel", [in_order, sums, lambda x: in_order(x[:, ::-1])])
def test_float32_dot_products_in_any_order(verdict, kernel):
    x = cancelling(256)
    assert verdict(sums, x, kernel(x)).passed
    assert not verdict(sums, x, kernel(x[:, 1:])).passed
    assert not verdict(sums, x, kernel(x.astype(np.float16).astype(F32))).passed
    assert not verdict(sums, x, np.r_[0.01, kernel(x)[1:]]).passed


@pytest.mark.parametrize("left", [1e-2, 1e-4, 0])
def test_one_dot_product_near_zero(left):
    x = cancelling(1, left)
    judge = judge_of(sums, x)
    assert judge.check({"y": in_order(x)}).passed
    assert not judge.check({"y": in_order(x[:, 1:])}).passed


def test_atomics_in_another_order_each_round():
    x, rng = normal(64, 2048), np.random.default_rng(1)
    judge = judge_of(sums, x)
    assert all(judge.check({"y": in_order(rng.permutation(x, axis=1))}).passed for _ in range(20))


@pytest.mark.parametrize("count", [301, 200_000])
@pytest.mark.parametrize("mean", [0, -3])
def test_gelu_by_erf_but_not_by_tanh(verdict, count, mean):
    x = 3 * normal(count) + mean
    assert verdict(gelu, x, gelu(x)).passed
    assert not verdict(gelu, x, x / 2 * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3)))).passed
    assert not verdict(gelu, x, np.where(x < -4, 0, gelu(x))).passed


@pytest.mark.parametrize(("top", "step"), [(1, 1), (10, 5), (409.5, 100)])
@pytest.mark.parametrize("count", [1000, 300_000])
def test_a_second_difference_of_a_ramp_with_a_step(verdict, top, step, count):
    x = (np.linspace(0, top, count) + step * (np.arange(count) > count // 2)).astype(F32)
    y = second_difference(x)
    assert verdict(second_difference, x, y).passed
    assert not verdict(second_difference, x, np.roll(y, 1)).passed
    assert not verdict(second_difference, x, y + 1e-3 * step).passed


def test_a_norm_that_divides_by_the_padded_width(verdict):
    def norm(x, width=1000):
        return x / np.sqrt((x * x).sum(axis=1, keepdims=True) / width)

    def to_bfloat16(y):
        return ((y.view(np.uint32) + 0x8000) & 0xFFFF0000).view(F32)

    x = normal(16, 1000)
    assert verdict(norm, x, to_bfloat16(norm(x)), 2**-6).passed
    assert not verdict(norm, x, to_bfloat16(norm(x, 1024)), 2**-6).passed
    assert "too large throughout" in verdict(norm, x, norm(x, 1024), 2**-6).detail


def test_one_sum_has_the_whole_tolerance(verdict):
    assert verdict(sums, np.ones((1, 1000)), [1000.009]).passed
    assert not verdict(sums, np.ones((1, 1000)), [1000.03]).passed


def test_the_floor_does_not_undo_a_tight_tolerance():
    x = normal(64, 100)
    judge = judge_of(sums, x, 1e-12, dtype=np.float64)
    assert judge.check({"y": in_order(x.astype(np.float64))}).passed
    assert not judge.check({"y": sums(x).astype(np.float64)}).passed


@pytest.mark.parametrize(
    "view",
    [
        np.ravel,
        lambda y: y[:1],
        lambda y: y[[1, 0]],
        lambda y: y.astype(F32),
        lambda y: 1000 * y.sum(keepdims=True),
    ],
)
def test_the_sensitivity_follows_what_the_check_makes_of_the_answer(view):
    def check(problem, outputs, expected):
        return kit.close("y", view(outputs["y"]), view(expected["y"]), 1e-5)

    x = np.vstack([cancelling(1, 0.02), cancelling(1, 0.03)[:, ::-1]])
    judge = judge_of(sums, x, check=check)
    assert not check(None, {"y": in_order(x)}, judge.expected).passed
    assert judge.check({"y": in_order(x)}).passed
    assert not judge.check({"y": in_order(x) + F32(0.01)}).passed


def test_the_oracle_is_rerun_only_when_needed_and_only_once():
    x = normal(1000)
    judge = judge_of(np.exp, x)
    assert judge.oracle_runs == 0
    assert judge.check({"y": np.exp(x)}).passed
    assert not judge.check({"y": np.full_like(x, np.nan)}).passed
    assert judge.oracle_runs == 1
    assert not any(judge.check({"y": x + shift}).passed for shift in range(3))
    assert judge.oracle_runs == 8


@pytest.mark.parametrize("narrow", [F32, np.float16])
def test_an_oracle_that_narrows_inside_itself(narrow):
    def function(x):
        return gelu(x.astype(narrow).astype(np.float64))

    x = 3 * normal(50_000)
    judge, y = judge_of(function, x), gelu(x.astype(narrow).astype(F32))
    assert judge.check({"y": y}).passed
    assert judge.check({"y": np.where(x > 1, y * F32(1.001), y)}).mismatches == (x > 1).sum()


def test_a_jump_is_no_sensitivity():
    x = np.arange(1, 101, dtype=F32)
    assert judge_of(np.floor, x).check({"y": x - 1}).mismatches == 100


def test_an_oracle_that_raises_on_moved_inputs():
    def picky(x):
        assert (x == x.astype(F32)).all()
        return gelu(x)

    x = 3 * normal(5000)
    judge = judge_of(picky, x)
    assert judge.check({"y": gelu(x)}).passed
    assert not judge.check({"y": np.maximum(x, 0)}).passed


def test_misshapen_outputs_are_refused_before_the_oracle_runs():
    judge = judge_of(np.exp, normal(3), dtype=np.float64)
    assert judge.check({"y": normal(3)}).detail == "y is float32(3,), expected float64(3,)"
    assert not judge.check({"y": np.ones(4)}).passed
    assert judge.oracle_runs == 0


def within(atol):
    def check(problem, outputs, expected):
        return kit.close("y", outputs["y"], expected["y"], atol, scale=1.0)

    return check


@pytest.mark.parametrize(
    ("function", "check", "words"),
    [
        (row_softmax, within(0.5), "all zeros"),
        (lambda x: x * 1e-15, within(1e-5), "all zeros"),
        (np.exp, lambda *_: kit.Check(True, "nothing", 0, 0), "all zeros"),
        (lambda x: x * (1 + 2e-6), None, "the untouched input x as y"),
    ],
)
@pytest.mark.parametrize("idle", [False, True])
def test_a_check_that_passes_an_idle_kernel_is_refused(function, check, words, idle):
    x = normal(13, 301)
    decoy = x if "input" in words else np.zeros_like(x)
    with pytest.raises(kit.InputError, match=f"too weak.*{words}"):
        judge_of(function, x, check=check).check({"y": decoy if idle else function(x)})


@pytest.mark.parametrize(
    "function",
    [
        same,
        np.zeros_like,
        lambda x: x * (1 + 1e-12),
        lambda x: x / 3 * 3.0 - x,
        lambda x: (x - x.mean(axis=1, keepdims=True)).mean(axis=1),
    ],
)
def test_zeros_or_the_input_may_be_the_right_answer(function):
    x = normal(13, 301)
    assert judge_of(function, x, check=within(1e-5)).check({"y": function(x)}).passed


def test_decoys_keep_the_hosts_results_and_a_check_may_raise_on_them():
    def counts_passes(problem, outputs, expected):
        return kit.exact("passes", outputs["passes"], np.array(3))

    def raises(problem, outputs, expected):
        assert (outputs["y"] > 0).all()
        return counts_passes(problem, outputs, expected)

    x = normal(100)
    outputs = {"y": np.exp(x), "passes": np.array(3)}
    assert judge_of(np.exp, x, check=raises).check(outputs).passed
    with pytest.raises(kit.InputError, match="too weak"):
        judge_of(np.exp, x, check=counts_passes).check(outputs)


def test_the_decoys_are_tried_once():
    calls = []

    def check(problem, outputs, expected):
        calls.append(outputs["y"].any())
        return kit.close("y", outputs["y"], expected["y"], 1e-5)

    x = np.abs(normal(4, 10))
    judge = judge_of(sums, x, check=check)
    assert all(judge.check({"y": sums(x)}).passed for _ in range(3))
    assert calls == [True, False, True, True]
