"""Apriori: the sets of items that are in many baskets together, found one size at a time."""

from typing import Any

from crosskernel.core.problem import Arrays, Problem, Rows

from .cases import CASES
from .inputs import WORDS, Params
from .reader import read
from .reference import check, oracle
from .results import write
from .sizing import shrink, work

__all__ = ["CASES", "WORDS", "Params", "check", "oracle", "read", "shrink", "work", "write"]

TITLE = "Apriori"
PATTERN = "generalised reduction"
EQUALITY = "The frequent itemsets and their counts are exactly those of a depth-first search."
ROWS = Rows("reduction", ("baskets",))


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {
        "transactions": int(outputs["transactions"]),
        "frequent": len(outputs["counts"]),
        "by_size": outputs["by_size"].tolist(),
    }
