"""The library call that a user could make instead. Only the call is timed; an audit is checked."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from crosskernel.core.implementation import Peer
from crosskernel.core.job import Job
from crosskernel.core.memory import free_host_bytes
from crosskernel.core.problem import Arrays, empty

from .inputs import GROUP, Params, mining, transactions_in
from .results import as_outputs
from .sizing import levels_mined

# mlxtend's low-memory mode copies the baskets that hold each parent. That is the faster way where
# they are few, and otherwise up to four times slower.
_DENSE_SUPPORT = 0.1
_calls: dict[tuple[int, Params], Callable[[], Any]] = {}


def _one_hot(baskets: np.ndarray, by_column: bool) -> np.ndarray:
    shape = (transactions_in(baskets), baskets.shape[1] - 1)
    table, first = empty(shape[::-1], "bool").T if by_column else empty(shape, "bool"), 0
    for group in baskets:
        bits = np.unpackbits(group.view(np.uint8), bitorder="little").view(bool).reshape(-1, GROUP)
        rows = bits[1:, bits[0]].T
        table[first : first + len(rows)] = rows
        first += len(rows)
    return table


def _prepare(baskets: np.ndarray, params: Params) -> Callable[[], Any]:
    import pandas as pd
    from mlxtend.frequent_patterns import apriori

    transactions, levels = transactions_in(baskets), levels_mined(mining(baskets, params))
    gathered = max((size + 2) * level.candidates for size, level in enumerate(levels, 1))
    at_once = params.support >= _DENSE_SUPPORT and 2 * gathered * transactions < free_host_bytes()
    frame = pd.DataFrame(_one_hot(baskets, by_column=at_once), copy=False)
    # It compares floats, so it gets a threshold that no rounding can move past a count.
    support = (params.least_count(transactions) - 0.5) / transactions
    return partial(apriori, frame, support, max_len=params.max_size, low_memory=not at_once)


def _mlxtend(job: Job[Params]) -> Any:
    """The table is made in the first call, which is not one of the timed rounds."""
    baskets = job.host_inputs["baskets"]
    key = (id(baskets), job.params)
    if key not in _calls:
        _calls[key] = _prepare(baskets, job.params)
        weakref.finalize(baskets, _calls.pop, key)
    return _calls[key]()


def _run(job: Job[Params]) -> None:
    _mlxtend(job)


def _audit(job: Job[Params]) -> Arrays:
    transactions, table = transactions_in(job.host_inputs["baskets"]), _mlxtend(job)
    found = {
        tuple(sorted(1 + item for item in itemset)): round(support * transactions)
        for support, itemset in zip(table["support"], table["itemsets"], strict=True)
    }
    return as_outputs(found, transactions)


PEERS = (
    Peer(
        "mlxtend",
        "numpy",
        _run,
        requires=("mlxtend", "mlxtend.frequent_patterns"),
        audit=_audit,
        serial=True,
        note=(
            "frequent_patterns.apriori. It starts from a one-hot DataFrame as the "
            "implementations start from bitsets: the same baskets and items, encoded in host "
            "memory before the clock starts. From a support of 0.1 up it runs in its default mode "
            "if that fits in memory, and otherwise with low_memory=True, each on the memory order "
            "that suits it. Its candidates take no longer for more baskets, so an extrapolated "
            "time is somewhat high."
        ),
    ),
)
