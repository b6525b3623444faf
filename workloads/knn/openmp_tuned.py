"""Threads skim groups of references in vector registers, and settle at once the few that matter."""

from math import gcd

from crosskernel.kit import Buffer, Job, OpenMP, blocks, require_listed

from .slabs import count_slabs
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {
    # Queries that share one reading of the references. Longer bands leave fewer tasks, and so need
    # more slabs, each with heaps of its own to fill.
    "band": (256, 128, 512),
    "ahead": (1024, 0, 4096),  # Floats by which a direct skim prefetches.
}
FEW_QUERIES, FEW_COLUMNS = 8, 4  # Up to either, direct differences are as quick as a product.
MOST_COLUMNS = 1 << 15  # Beyond this, a product's rounding is too large to rule anything out.
TILE, BLOCK = 64, 96  # The most queries and references that the product takes at once.
PAGE = 1024  # Floats. Threads' memory is a page apart, out of reach of each other's prefetching.
THREAD_WORK = 1 << 17  # Of references × queries × d. Less is done before a thread could start.
kernels = OpenMP(__file__)


def uses_product(job: Job[Params]) -> bool:
    m, d = job.shapes["queries"]
    return m > FEW_QUERIES and FEW_COLUMNS < d <= MOST_COLUMNS


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return ("parts/direct.h",) if uses_product(job) else ("parts/product.h",)


def band_of(job: Job[Params]) -> int:
    """Bands are about equal, and of whole tiles."""
    m = job.shapes["queries"][0]
    return TILE * blocks(m, TILE * blocks(m, job.tuning["band"]))


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    require_listed(job.tuning, TUNABLE)
    n, (m, d), band = job.most_rows("references"), job.shapes["queries"], band_of(job)
    threads, bands = min(job.hardware.processors, blocks(n * m * d, THREAD_WORK)), blocks(m, band)
    # The fewest slabs that give every thread as many tasks, or else at least eight.
    slabs = min(threads // gcd(threads, bands), blocks(8 * threads, bands))
    floats = band * (d + 2) + (BLOCK + 1) * d if uses_product(job) else band
    return {
        "heaps": Buffer((count_slabs(job, slabs * m), m, job.params.k), "uint64"),
        "own": Buffer((threads, PAGE * (blocks(floats, PAGE) + 1))),
    }


def run(job: Job[Params]) -> None:
    a, band = job.arrays, band_of(job)
    (slabs, m, k), (threads, stride) = a.heaps.shape, a.own.shape
    module = kernels(D=a.queries.shape[1], PRODUCT=uses_product(job), AHEAD=job.tuning["ahead"])
    with job.stage("search"):
        for first, references in numbered_chunks(job):
            arrays = references, a.queries, a.heaps, a.own
            module.search(*arrays, stride, threads, first, len(references), m, k, band, slabs)
    with job.stage("merge"):
        module.merge(a.heaps, a.distances, a.indices, threads, m, k, slabs)
