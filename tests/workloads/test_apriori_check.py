"""Planted bugs, each of which Apriori's check must catch."""

import numpy as np
import pytest

from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file

APRIORI = find_workload("apriori")
candidates, inputs = (import_file(APRIORI.folder / f"{n}.py") for n in ("candidates", "inputs"))
PROBLEM = APRIORI.make(APRIORI.cases["dense"], "tiny", {})
EXPECTED = APRIORI.oracle(PROBLEM)
BITS = inputs.by_item(PROBLEM.inputs["baskets"]).view(np.uint32)


def count(itemsets, bits=BITS):
    return np.bitwise_count(np.bitwise_and.reduce(bits[itemsets], axis=1)).sum(1, dtype=np.int32)


def mined(counter):
    """The counter takes over from level 3, where a fault is least obvious."""
    search = candidates.Search(len(BITS), PROBLEM.params)
    while len(itemsets := search.candidates):
        search.advance((counter if itemsets.shape[1] > 2 else count)(itemsets))
    return search.results()


def judge(outputs):
    return APRIORI.check(PROBLEM, outputs, EXPECTED)


def test_right_counts_pass():
    assert len(EXPECTED["by_size"]) > 3
    assert judge(mined(count)).passed


@pytest.mark.parametrize(
    "counter",
    [
        pytest.param(lambda sets: 0 * count(sets), id="zeros"),
        pytest.param(lambda sets: 2 * count(sets), id="counts that accumulate"),
        pytest.param(lambda sets: count(sets, BITS[:, :-32]), id="last group skipped"),
        pytest.param(lambda sets: count(sets, BITS & 0x7FFFFFFF), id="sign bit lost"),
        pytest.param(lambda sets: count(sets[:, 1:]), id="first item skipped"),
        pytest.param(lambda sets: np.roll(count(sets), 1), id="a neighbour's count"),
        pytest.param(lambda sets: count(sets) & ~1, id="an adder's last bit lost"),
    ],
)
def test_wrong_counts_are_caught_and_the_itemset_is_named(counter):
    check = judge(mined(counter))
    assert not check.passed
    assert check.mismatches > 0
    assert check.detail.startswith("{")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"transactions": np.array(5 * 1024)}, "counted 5120 baskets, not 4321"),
        ({"counts": EXPECTED["counts"][:-1]}, "by_size disagrees"),
        ({"itemsets": EXPECTED["itemsets"] + 1000}, "expected in"),
        (
            {
                "by_size": EXPECTED["by_size"] + (np.arange(len(EXPECTED["by_size"])) == 0),
                "itemsets": np.insert(EXPECTED["itemsets"], 0, EXPECTED["itemsets"][0]),
                "counts": np.insert(EXPECTED["counts"], 0, EXPECTED["counts"][0]),
            },
            "repeated",
        ),
    ],
)
def test_malformed_outputs_are_caught(changes, words):
    check = judge({**EXPECTED, **changes})
    assert not check.passed
    assert words in check.detail


def test_returning_nothing_is_caught():
    assert not judge({}).passed


def test_a_threshold_that_is_one_basket_too_high_is_caught():
    baskets = inputs.bitsets(100, 1, [(np.arange(7), np.zeros(7, int))])
    exact, rounded = (
        inputs.mining(baskets, inputs.Params(support=inputs.Decimal(support)))
        for support in ("0.07", 0.07)
    )
    check = APRIORI.check(exact, APRIORI.oracle(rounded), APRIORI.oracle(exact))
    assert check.detail.startswith("{1} is not frequent, expected in 7 baskets")
