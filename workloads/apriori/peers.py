"""The library calls that a user could make instead.

A library starts from its own encoding of the baskets, as the implementations start from bitsets.
Only its mining is timed. An audit, which encodes the baskets afresh and mines them, is checked.
"""

import os
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from crosskernel.kit import Arrays, Job, Peer, empty, free_host_bytes

from .inputs import GROUP, Params, mining, transactions_in
from .results import as_outputs
from .sizing import levels_mined

# Encodes a job's baskets, and gives the call that mines them into a table of supports and itemsets.
Prepare = Callable[[Job[Params]], Callable[[], Any]]
# mlxtend's low-memory mode copies the baskets that hold each parent. That is the faster way where
# they are few, and otherwise up to four times slower.
_DENSE_SUPPORT = 0.1
_DENSE_SHARE = 0.1  # Of a one-hot table that is ones. Below it, rusket is quicker from CSR.
_timed_calls: dict[tuple[Prepare, int, Params], Callable[[], Any]] = {}


def _held(group: np.ndarray) -> np.ndarray:
    """Whether each item is in each of a group's baskets, with a row for each item."""
    bits = np.unpackbits(group.view(np.uint8), bitorder="little").view(bool).reshape(-1, GROUP)
    return bits[1:] if bits[0].all() else bits[1:, bits[0]]


def _one_hot(baskets: np.ndarray, by_column: bool) -> np.ndarray:
    shape = (transactions_in(baskets), baskets.shape[1] - 1)
    table, first = empty(shape[::-1], "bool").T if by_column else empty(shape, "bool"), 0
    for held in map(_held, baskets):
        table[first : first + held.shape[1]] = held.T
        first += held.shape[1]
    return table


def _compressed_rows(baskets: np.ndarray) -> Any:
    parts = []
    for held in map(_held, baskets):
        item, basket = np.divmod(np.flatnonzero(held).astype(np.int32), held.shape[1])
        parts.append(sparse.csr_matrix((np.ones(len(item), bool), (basket, item)), held.T.shape))
    return sparse.vstack(parts, "csr")


def _support(baskets: np.ndarray, params: Params) -> float:
    """Libraries compare floats, so they get a threshold that no rounding moves past a count."""
    transactions = transactions_in(baskets)
    return (params.least_count(transactions) - 0.5) / transactions


def _rusket(method: str, job: Job[Params]) -> Callable[[], Any]:
    os.environ["RAYON_NUM_THREADS"] = str(job.hardware.processors)  # Read when it first mines.
    import rusket

    baskets, params = job.host_inputs["baskets"], job.params
    ones = np.bitwise_count(baskets[:, 1:].view(np.uint32)).sum()
    dense = ones > _DENSE_SHARE * transactions_in(baskets) * (baskets.shape[1] - 1)
    table = _one_hot(baskets, False).view(np.uint8) if dense else _compressed_rows(baskets)
    mine, support = getattr(rusket, method), _support(baskets, params)
    return partial(mine, table, support, use_colnames=False, max_len=params.max_size)


def _mlxtend(job: Job[Params]) -> Callable[[], Any]:
    import pandas as pd
    from mlxtend.frequent_patterns import apriori

    baskets, params = job.host_inputs["baskets"], job.params
    transactions, levels = transactions_in(baskets), levels_mined(mining(baskets, params))
    gathered = max((size + 2) * level.candidates for size, level in enumerate(levels, 1))
    at_once = params.support >= _DENSE_SUPPORT and 2 * gathered * transactions < free_host_bytes()
    frame = pd.DataFrame(_one_hot(baskets, by_column=at_once), copy=False)
    support = _support(baskets, params)
    return partial(apriori, frame, support, max_len=params.max_size, low_memory=not at_once)


def _run(prepare: Prepare, job: Job[Params]) -> None:
    """The baskets are encoded in the first call, which is not one of the timed rounds."""
    baskets = job.host_inputs["baskets"]
    key = (prepare, id(baskets), job.params)
    if key not in _timed_calls:
        _timed_calls[key] = prepare(job)
        weakref.finalize(baskets, _timed_calls.pop, key)
    _timed_calls[key]()


def _audit(prepare: Prepare, job: Job[Params]) -> Arrays:
    transactions, table = transactions_in(job.host_inputs["baskets"]), prepare(job)()
    found = {
        tuple(sorted(1 + item for item in itemset)): round(support * transactions)
        for support, itemset in zip(table["support"], table["itemsets"], strict=True)
    }
    return as_outputs(found, transactions)


def _peer(name: str, prepare: Prepare, **described: Any) -> Peer:
    return Peer(name, "numpy", partial(_run, prepare), audit=partial(_audit, prepare), **described)


_ENCODED = "It starts from the same baskets and items, encoded before the clock starts"
_RUSKET = {
    "requires": ("rusket", "pandas", "pyarrow"),
    "note": f"{_ENCODED}: a one-hot array if over a tenth of it is ones, and otherwise CSR.",
}
PEERS = (
    _peer(
        "rusket-fpgrowth",
        partial(_rusket, "fpgrowth"),
        other_algorithm="FP-growth, which mines a prefix tree of the baskets with no candidates",
        **_RUSKET,
    ),
    _peer(
        "rusket-eclat",
        partial(_rusket, "eclat"),
        other_algorithm="Eclat, which intersects the items' baskets depth first",
        **_RUSKET,
    ),
    _peer(
        "mlxtend",
        _mlxtend,
        requires=("mlxtend", "mlxtend.frequent_patterns"),
        serial=True,
        note=(
            f"frequent_patterns.apriori. {_ENCODED}: a one-hot DataFrame. From a support of 0.1 "
            "up it runs in its default mode if that fits in memory, and otherwise with "
            "low_memory=True, each on the memory order that suits it. Its candidates take no "
            "longer for more baskets, so an extrapolated time is somewhat high."
        ),
    ),
)
