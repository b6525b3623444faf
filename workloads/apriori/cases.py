"""Apriori's cases. `small` has fewer baskets of the same kind, and a higher support."""

from collections.abc import Iterator

import numpy as np

from crosskernel.kit import Case, Problem, Settings, Size

from .inputs import Occurrences, Params, bitsets, mining

_BLOCK = 1 << 16
_VALUES, _KINDS = 3, 4
_LOOSE_ITEMS, _HABITS = 6, 1.5  # In an average basket.


def survey(
    params: Params, rng: np.random.Generator, baskets: int, attributes: int
) -> Problem[Params]:
    """Every record has one of three values for each attribute, mostly that usual for its kind."""
    shape = (_KINDS, attributes)
    usual = np.where(rng.random(shape) < 0.75, 0, rng.integers(_VALUES, size=shape))
    faithful = rng.uniform(0.6, 0.98, attributes)

    def occurrences() -> Iterator[Occurrences]:
        for block in _blocks(baskets):
            shape = (len(block), attributes)
            values = usual[rng.integers(_KINDS, size=len(block))]
            values = np.where(
                rng.random(shape) < faithful, values, rng.integers(_VALUES, size=shape)
            )
            yield block.repeat(attributes), (values + _VALUES * np.arange(attributes)).ravel()

    return mining(bitsets(baskets, _VALUES * attributes, occurrences()), params)


def shop(params: Params, rng: np.random.Generator, baskets: int, items: int) -> Problem[Params]:
    """Loose items of Zipf's popularity, and habits: a few items that are mostly bought together."""
    popularity = rng.permutation(_zipf(items))
    habits = rng.choice(items, (max(1, items // 10), 6), p=popularity)
    strength = rng.uniform(0.4, 1, habits.shape)

    def occurrences() -> Iterator[Occurrences]:
        for block in _blocks(baskets):
            basket = block.repeat(1 + rng.poisson(_LOOSE_ITEMS - 1, len(block)))
            yield basket, rng.choice(items, len(basket), p=popularity)
            basket = block.repeat(rng.poisson(_HABITS, len(block)))
            habit = rng.choice(len(habits), len(basket), p=_zipf(len(habits)))
            which, place = np.nonzero(rng.random((len(basket), 6)) < strength[habit])
            yield basket[which], habits[habit[which], place]

    return mining(bitsets(baskets, items, occurrences()), params)


def _blocks(baskets: int) -> Iterator[np.ndarray]:
    return (np.arange(first, min(first + _BLOCK, baskets)) for first in range(0, baskets, _BLOCK))


def _zipf(count: int) -> np.ndarray:
    weights = 1 / np.arange(5, 5 + count)
    return np.asarray(weights / weights.sum())


def _sizes(full: Settings, small: Settings, tiny: Settings) -> dict[Size, Settings]:
    return {
        "full": {**full, "baskets": 1_000_000},
        "small": {**full, **small, "baskets": 20_000},
        "tiny": {**tiny, "baskets": 4_321},
    }


CASES = (
    Case(
        "dense",
        "Records of attributes: few items, long itemsets and many levels",
        survey,
        _sizes(
            {"attributes": 25, "support": "0.25"},
            {"support": "0.35"},
            {"attributes": 9, "support": "0.25"},
        ),
    ),
    Case(
        "sparse",
        "A shop's baskets: many items, most of them rare, so that the pairs are most of the work",
        shop,
        _sizes(
            {"items": 1_000, "support": "0.004"},
            {"support": "0.008"},
            {"items": 71, "support": "0.09"},
        ),
    ),
)
