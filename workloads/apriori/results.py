"""The outputs, as itemsets and as CSV.

`by_size` says how many itemsets have 1, 2, … items. `itemsets` is their items end to end, by size
and then in order, and `counts` has the number of baskets that hold each.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from crosskernel.kit import Arrays, InputError, Problem, as_spreadsheet_text, write_csv

from .inputs import Params

Counted = Mapping[tuple[int, ...], int]


def as_outputs(found: Counted, transactions: int) -> dict[str, np.ndarray]:
    itemsets = sorted(found, key=lambda itemset: (len(itemset), itemset))
    return {
        "transactions": np.array(transactions),
        "by_size": np.bincount(np.fromiter(map(len, itemsets), int))[1:],
        "itemsets": np.array([item for itemset in itemsets for item in itemset], np.int32),
        "counts": np.array([found[itemset] for itemset in itemsets], np.int32),
    }


def levels_of(outputs: Arrays) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size: a row for each itemset, and their counts."""
    items, counts = outputs["itemsets"], outputs["counts"]
    for size, number in enumerate(outputs["by_size"].tolist(), 1):
        yield items[: size * number].reshape(number, size), counts[:number]
        items, counts = items[size * number :], counts[number:]


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A row for each itemset, by size and then commonest first, with a cell for each item."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"--output {path}: itemsets are written as CSV; name a .csv file")
    names = [as_spreadsheet_text(name) for name in problem.context["names"]]
    transactions, longest = int(outputs["transactions"]), len(outputs["by_size"])

    def rows() -> Iterator[list[object]]:
        for size, (itemsets, counts) in enumerate(levels_of(outputs), 1):
            padding = [""] * (longest - size)
            for row in np.argsort(-counts, kind="stable"):
                count, items = int(counts[row]), (names[item] for item in itemsets[row].tolist())
                yield [count / transactions, count, size, *items, *padding]

    header = ["support", "count", "size", *(f"item_{i + 1}" for i in range(longest))]
    write_csv(path, header, rows(), names)
