"""The oracle and the check. The oracle searches depth first, so it shares no candidates."""

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, blocks, failed, parallel_for, usable_cores

from .inputs import Params, by_item, transactions_in
from .results import as_outputs, levels_of

_MEASURE = "itemsets that differ"
_BLOCK_WORDS = 1 << 17


def oracle(problem: Problem[Params]) -> Arrays:
    bits, params = by_item(problem.inputs["baskets"]).view(np.uint64), problem.params
    transactions = transactions_in(problem.inputs["baskets"])
    least, step = params.least_count(transactions), blocks(_BLOCK_WORDS, bits.shape[1])
    found: dict[tuple[int, ...], int] = {}

    def extend(itemset: tuple[int, ...], holders: np.ndarray, items: list[int]) -> list[int]:
        """Record the items that are frequent together with the itemset, and return them."""
        kept = []
        for first in range(0, len(items) if len(itemset) != params.max_size else 0, step):
            some = items[first : first + step]
            counts = np.bitwise_count(bits[some] & holders).sum(axis=1, dtype=np.int32).tolist()
            for item, count in zip(some, counts, strict=True):
                if count >= least:
                    found[(*itemset, item)] = count
                    kept.append(item)
        return kept

    def descend(itemset: tuple[int, ...], holders: np.ndarray, items: list[int]) -> None:
        kept = extend(itemset, holders, items)
        for place, item in enumerate(kept[:-1], 1):
            descend((*itemset, item), holders & bits[item], kept[place:])

    singles = extend((), bits[0], list(range(1, len(bits))))
    turns = iter(range(len(singles)))  # Early items have far more to do, so threads take turns.

    def take_turns(*_: int) -> None:
        for turn in turns:
            descend((singles[turn],), bits[singles[turn]], singles[turn + 1 :])

    # Short calls would only queue for the interpreter lock.
    parallel_for(min(len(singles), bits.shape[1] // 2048), take_turns, usable_cores())
    return as_outputs(found, transactions)


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    if absent := [name for name in expected if name not in outputs]:
        return failed(_MEASURE, f"it returned no {', '.join(absent)}")
    if all(np.array_equal(outputs[name], array) for name, array in expected.items()):
        return Check(True, _MEASURE, 0, 0, 0, "")
    if not np.array_equal(outputs["transactions"], expected["transactions"]):
        detail = f"it counted {outputs['transactions']} baskets, not {expected['transactions']}"
        return failed(_MEASURE, detail)
    sizes = outputs["by_size"]
    lengths = int(sizes.sum()), int(sizes @ np.arange(1, 1 + len(sizes)))
    if (sizes < 0).any() or lengths != (outputs["counts"].size, outputs["itemsets"].size):
        return failed(_MEASURE, "by_size disagrees with the lengths of counts and itemsets")
    got, right = _counts(outputs), _counts(expected)
    differing = [s for s in {**right, **got} if got.get(s) != right.get(s)]
    if not differing:
        return failed(_MEASURE, "itemsets are repeated or out of order")
    first, names = differing[0], dict(enumerate(problem.context["names"]))
    detail = (
        f"{{{', '.join(names.get(item, '?') for item in first)}}} is {_state(got.get(first))}, "
        f"expected {_state(right.get(first))} ({len(differing):,} itemsets are off)"
    )
    return Check(False, _MEASURE, len(differing), 0, len(differing), detail)


def _counts(outputs: Arrays) -> dict[tuple[int, ...], int]:
    return {
        tuple(itemset): count
        for itemsets, counts in levels_of(outputs)
        for itemset, count in zip(itemsets.tolist(), counts.tolist(), strict=True)
    }


def _state(count: int | None) -> str:
    return "not frequent" if count is None else f"in {count:,} baskets"
