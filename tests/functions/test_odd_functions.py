"""`crosskernel.bench` on references, arguments and results that are out of the ordinary."""

from collections import namedtuple

import numpy as np
import pytest

import crosskernel
from crosskernel import InputError

Pair = namedtuple("Pair", "a b")


@pytest.fixture
def judge(tmp_path):
    def judged(reference, inputs, *functions, **keywords):
        """For each function, "right" or else the reason."""
        result = crosskernel.bench(
            {f"f{number}": function for number, function in enumerate(functions)},
            reference=reference,
            inputs=inputs,
            check_only=True,
            quiet=True,
            report_dir=tmp_path / "report",
            **keywords,
        )
        return [
            "right" if row["outcome"] == "checked" else row["reason"]
            for row in result.rows
            if row["variant"] != "reference"
        ]

    return judged


def normal(dtype="float32"):
    return np.random.randn(40, 50).astype(dtype)


def test_what_the_reference_means_in_its_own_type_is_right(judge):
    def quantise(x, rounded=np.rint, masked=1):
        return rounded(x * 10).astype("i1"), np.where(x < 0, np.finfo(x.dtype).min * masked, x)

    same, floors, masks = judge(
        quantise,
        lambda: normal("float16"),
        quantise,
        lambda x: quantise(x, rounded=np.floor),
        lambda x: quantise(x, masked=0.5),
    )
    assert same == "right" and floors.startswith("result[0]") and masks.startswith("result[1]")


def test_a_references_overflow_excuses_nothing(judge):
    def naive(x):
        with np.errstate(over="ignore"):
            return np.log(np.exp(x * 8))

    overflows, stable = judge(naive, lambda: np.abs(normal("f2")), naive, lambda x: x * 8)
    assert "is inf" in overflows and stable == "right"


def test_a_modules_weights_are_widened(judge):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    first, second = (torch.nn.Linear(64, 64, bias=False).bfloat16() for _ in range(2))

    def fused(x, slope=0.0):
        hidden = torch.nn.functional.leaky_relu(x.float() @ first.weight.float().T, slope)
        return (hidden @ second.weight.float().T).bfloat16()

    right, leaks = judge(
        lambda x: first(x).relu() @ second.weight.T,
        lambda: torch.randn(32, 64).bfloat16(),
        fused,
        lambda x: fused(x, 0.1),
    )
    assert right == "right" != leaks


def test_atol_applies_to_integers(judge):
    def levels(x):
        return (x * 30).astype("i2")

    near, far = judge(levels, normal, lambda x: levels(x) + 1, lambda x: levels(x) + 2, atol=1)
    assert near == "right" != far


def test_a_results_shape_may_depend_on_the_values(judge):
    kept = {}
    right, replays = judge(
        lambda x: x[x > 0], normal, lambda x: x[x > 0], lambda x: kept.setdefault(0, x[x > 0])
    )
    assert right == "right" and replays.startswith("on a second input, result[")


def test_a_view_is_no_answer_where_the_reference_writes_one(judge):
    (verdict,) = judge(lambda x: (x.T, x.T.copy()), normal, lambda x: (x.T, x.T))
    assert verdict == "result[1] is a view of the input x, where a copy is expected"


def test_a_reference_may_reuse_its_buffer(judge):
    buffer = np.empty((40, 50))
    wrong, right = judge(
        lambda x: np.multiply(x, 2, out=buffer),
        lambda: normal("float64"),
        lambda x: np.multiply(x, 3, out=buffer),
        lambda x: x + x,
    )
    assert right == "right" != wrong


def test_an_array_that_is_passed_twice_is_one_array(judge):
    def shift(source, target):
        target[1:] = source[:-1]

    def forwards(source, target):
        for row in range(1, len(target)):
            target[row] = source[row - 1]

    right, smears = judge(shift, lambda: [normal()] * 2, shift, forwards)
    assert right == "right" != smears


def test_named_tuples_are_opened_and_keys_must_match(judge):
    right, renamed, changes = judge(
        lambda pair: {"sum": pair.a + pair.b},
        lambda: (Pair(normal(), normal()) for _ in range(1)),
        lambda pair: {"sum": pair.b + pair.a},
        lambda pair: {"total": pair.a + pair.b},
        lambda pair: {"sum": np.add(*pair, out=pair.a).copy()},
    )
    assert right == "right" and "changed its input pair[0]" in changes
    assert "result[total], where the reference returns result[sum]" in renamed


def test_an_empty_argument_that_the_reference_ignores_is_scratch(judge):
    right, reads = judge(
        lambda x, out: 2 * x,
        lambda: (normal(), np.empty((40, 50), "f4")),
        lambda x, out: np.add(x, x, out=out),
        lambda x, out: np.add(out, 2 * x, out=out),
    )
    assert right == "right" and "all NaN" in reads


def test_a_mask_that_starts_all_true_is_an_input(judge):
    def narrow(x, mask):
        mask &= x > 0

    assert judge(narrow, lambda: (normal(), np.ones((40, 50), bool)), narrow) == ["right"]


def test_a_number_may_come_in_any_float_type(judge):
    sums = np.sum, lambda x: np.array(x.sum()), lambda x: x.astype("f2").sum()
    scalar, array, narrow = judge(lambda x: x.sum().item(), lambda: normal() ** 2, *sums)
    assert scalar == array == "right" != narrow


@pytest.mark.parametrize("last", [9, -9])
def test_an_unwritten_boolean_is_found(judge, last):
    def short(x):
        y = np.empty(x.shape, bool)
        y[:-1] = x[:-1] > 0
        return y

    (verdict,) = judge(lambda x: x > 0, lambda: np.append(normal(), last), short)
    assert "result[2000]" in verdict


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"inputs": lambda: np.zeros(9)}, "all zeros, so a wrong function would pass"),
        ({"inputs": lambda: np.empty(9)}, "NaN or infinite, so a wrong function would pass"),
        ({"inputs": lambda: np.ma.masked_less(normal(), 0)}, "is a MaskedArray"),
        ({"inputs": lambda: np.arange(9).astype("m8[s]")}, "timedelta64.*not supported"),
        ({"reference": lambda x: x.astype(object)}, "reference's result is object"),
        ({"work": lambda n: n}, "`work` fails at default"),
    ],
)
def test_what_cannot_be_judged_is_refused(tmp_path, keywords, message):
    keywords = {"reference": np.sin, "inputs": normal, "report_dir": tmp_path / "r"} | keywords
    with pytest.raises(InputError, match=message):
        crosskernel.bench(np.sin, check_only=True, quiet=True, **keywords)
