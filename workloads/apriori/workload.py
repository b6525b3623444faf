"""Apriori: the sets of items that are in many baskets together, found one size at a time."""

import dataclasses
from typing import Any

import numpy as np

from crosskernel.kit import Arrays, Problem, Rows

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


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The items are renumbered, and one basket in 32 is emptied, the first among them.

    The threshold stays and no count rises, so there are no more candidates than before.
    """
    baskets = problem.inputs["baskets"]
    other = baskets.take(np.append(0, 1 + rng.permutation(baskets.shape[1] - 1)), axis=1)
    other[:, 1:] &= ~1
    return dataclasses.replace(problem, inputs={"baskets": other})


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    return {
        "transactions": int(outputs["transactions"]),
        "frequent": len(outputs["counts"]),
        "by_size": outputs["by_size"].tolist(),
    }
