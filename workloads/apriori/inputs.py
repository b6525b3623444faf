"""Apriori's parameters, and baskets as vertical bitsets.

`baskets[group, item]` is 32 words with a bit for each of a group's 1,024 baskets: one cache line
of a GPU. Item 0 is in every basket, so its count is the number of baskets. That holds for any set
of groups, so a shard or a sample needs to be told nothing else.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from crosskernel.kit import InputError, Problem, blocks, empty

WORDS = 32
GROUP = 32 * WORDS
MOST_BASKETS = 2**31 - 1  # Counts are int32.
_ONE_BASKET = Decimal("1e-10")  # Any support up to this asks for one basket.

Occurrences = tuple[np.ndarray, np.ndarray]  # Basket numbers, and the items in them, from 0.


class Params(Struct, frozen=True, kw_only=True):
    support: Decimal = Decimal("0.1")  # As a float, 0.07 of 100 baskets would be more than 7.
    max_size: Annotated[int, Meta(ge=1)] | None = None
    max_candidates: Annotated[int, Meta(ge=1)] = 5_000_000  # Of all levels together.
    # How to read a file. None means: detect it.
    layout: Literal["baskets", "items", "one-hot"] | None = None
    columns: str | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    array: str | None = None
    skip: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        if not (self.support.is_finite() and 0 < self.support <= 1):
            raise InputError(
                f"--set support={self.support}: expected a share of the baskets, above 0 and at "
                "most 1; for 5% write 0.05"
            )

    def least_count(self, transactions: int) -> int:
        """The fewest baskets that make an itemset frequent."""
        return math.ceil(Fraction(max(self.support, _ONE_BASKET)) * transactions)


def bitsets(transactions: int, items: int, occurrences: Iterable[Occurrences]) -> np.ndarray:
    if transactions > MOST_BASKETS:
        raise InputError(f"{transactions:,} baskets are more than the {MOST_BASKETS:,} that fit")
    groups = blocks(transactions, GROUP)
    baskets = empty((groups, 1 + items, WORDS), "int32")
    baskets[:, 1:], baskets[:, 0] = 0, -1
    real = np.arange((groups - 1) * GROUP, groups * GROUP) < transactions
    baskets[-1, 0] = np.packbits(real, bitorder="little").view(np.int32)
    flat = baskets.reshape(-1).view(np.uint8)
    for basket, item in occurrences:
        group, place = np.divmod(basket.astype(np.int64), GROUP)
        at = (group * (1 + items) + 1 + item) * (GROUP // 8) + (place >> 3)
        np.bitwise_or.at(flat, at, (1 << (place & 7)).astype(np.uint8))
    return baskets


def transactions_in(baskets: np.ndarray) -> int:
    return int(np.bitwise_count(baskets[:, 0].view(np.uint32)).sum())


def mining(
    baskets: np.ndarray,
    params: Params,
    names: Sequence[str] = (),
    notes: Sequence[str] = (),
    left_out: int = 0,
) -> Problem[Params]:
    """It declares no outputs, since their size is unknown: `run` returns them from the host."""
    items = baskets.shape[1] - 1
    of = f" of {items + left_out:,}" if left_out else ""
    shape = f"{transactions_in(baskets):,} baskets, {items:,}{of} items, support {params.support}"
    named = ("", *(names or map(str, range(1, 1 + items))))
    return Problem({"baskets": baskets}, {}, params, shape, tuple(notes), {"names": named})


def by_item(baskets: np.ndarray) -> np.ndarray:
    """A copy in which each item's words are one row."""
    return baskets.transpose(1, 0, 2).reshape(baskets.shape[1], -1)
