"""The tuned search, which has the same two steps in every backend.

The simple search keeps a sorted list as it measures, which puts a branch in its inner loop. Here
the references are cut into groups of consecutive rows, and selection is put off:

1. `skim` measures every pair, but keeps only each query's least squared distance in each group.
   These are the `minima`. The number of groups is bounded, so their memory is too.
2. `settle` measures again the few groups whose minimum is small enough to belong in the query's
   list, and selects the k nearest references from those.

With few queries, skimming is "direct": it sums squared differences. With many it is a matrix
"product", by ‖q − r‖² = ‖q‖² + ‖r‖² − 2q·r about an origin among the queries, which is inexact.
Let u be the relative error of a rounded coordinate, and ε that of a sum. Since
‖r‖ ≤ ‖q‖ + ‖q − r‖, if either the skimmed or the true distance is x, the other is at most

    widen(x) = (√(x² + 3ε‖q‖²) + 2u‖q‖) · (1 + 2u + 2ε)

`settle` widens its cutoff by this, so rounding changes how many groups it measures, and never the
answer.

In the kernels, `top` is a batch's first query and `count` its number of queries, `first` is the
index of a chunk's first reference and `n` its number of rows, and `pitch` is a row of `minima`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from crosskernel.kit import MAX_ELEMENTS, Job, Unavailable, blocks, require_listed

from .workload import Params

MOST_MINIMA = 1 << 25  # Held at once: 128 MiB. Further queries wait for another batch.
MOST_QUERIES = 1 << 15  # In one batch, so that they fit any dimension of a launch grid.
RUN = 8  # Groups are padded to a multiple of this, which fills a 32-byte sector with minima.
TILE = 128  # Queries are padded to a multiple of this.
FEW_QUERIES, FEW_COLUMNS = 8, 4  # Up to either, direct differences are as quick as a product.
MOST_COLUMNS = 1 << 15  # Beyond this, ε is too large for a product to rule anything out.


@dataclass(frozen=True)
class Plan:
    product: bool  # Whether skimming is a matrix product, or direct differences.
    shift: int  # A group has 2^shift references.
    groups: int  # In the longest chunk of references.
    batch: int  # Queries whose minima are held at once.
    queries: int

    def groups_of(self, rows: int) -> int:
        return RUN * blocks(rows, RUN << self.shift)

    def batches(self) -> Iterator[tuple[int, int]]:
        """Each batch's first query, and its number of queries."""
        for top in range(0, self.queries, self.batch):
            yield top, min(self.batch, self.queries - top)


def padded(count: int, size: int = TILE) -> int:
    return size * blocks(count, size)


def require_limits(job: Job[Params], max_k: int, tunable: Mapping[str, tuple[int, ...]]) -> None:
    if job.params.k > max_k:
        raise Unavailable(f"k={job.params.k:,} is above its limit of {max_k:,}")
    require_listed(job.tuning, tunable)


def plan_for(job: Job[Params]) -> Plan:
    return _plan(job.most_rows("references"), *job.shapes["queries"], job.tuning["groups"])


@lru_cache  # One query takes so little time that planning it shows.
def _plan(n: int, m: int, d: int, most_groups: int) -> Plan:
    # A product needs a padded copy of both, which must stay within 32-bit indices.
    fits = (n + n // 64 + m + 1024) * padded(d + d // 8 + 3, 64) <= MAX_ELEMENTS
    product = m > FEW_QUERIES and FEW_COLUMNS < d <= MOST_COLUMNS and fits
    shift = max(6 if product else 8, (blocks(n, most_groups) - 1).bit_length())
    groups = RUN * blocks(n, RUN << shift)
    batch = min(padded(m) if product else m, MOST_QUERIES, MOST_MINIMA // groups // TILE * TILE)
    return Plan(product, shift, groups, batch, m)
