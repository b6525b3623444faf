"""kNN's cases. Queries are drawn as the references are, so no order of either helps a search."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from crosskernel.kit import Case, Problem, empty

from .inputs import Params, parse_query, search


def drawn(
    draw: Callable[..., Any],
    params: Params,
    rng: np.random.Generator,
    references: int,
    dimensions: int,
    queries: int,
) -> Problem[Params]:
    table, asked = (
        draw(rng, dtype=np.float32, out=empty((rows, dimensions))) for rows in (references, queries)
    )
    if params.query is not None:
        asked = parse_query(params.query, [str(j + 1) for j in range(dimensions)])
    return search(table, asked, params)


CASES = (
    Case(
        "batch",
        "Thousands of queries, so each reference is reused and arithmetic is the limit",
        partial(drawn, np.random.Generator.standard_normal),
        {
            "full": {"references": 1_048_576, "dimensions": 32, "queries": 4_096, "k": 10},
            "small": {"references": 65_536, "dimensions": 32, "queries": 1_024, "k": 10},
            "tiny": {"references": 1_031, "dimensions": 32, "queries": 11, "k": 10},
        },
    ),
    Case(
        "single",
        "One query in the plane, so each reference is used once and its transfer is the limit",
        partial(drawn, np.random.Generator.random),
        {
            "full": {"references": 16_777_216, "dimensions": 2, "queries": 1, "k": 10},
            "small": {"references": 4_194_304, "dimensions": 2, "queries": 1, "k": 10},
            "tiny": {"references": 4_099, "dimensions": 2, "queries": 1, "k": 10},
        },
    ),
)
