"""Skim each group of references down to its least distance, on tensor cores if there are many
queries; then a block per query settles the few groups that matter in float32."""

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .groups import padded, plan_for, require_limits
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {
    "groups": (8192, 4096, 2048),  # More cost memory for minima; fewer, longer ones to settle.
    "strips": (4, 2),  # Of 16 queries for each warp, on tensor cores.
    "block": (256, 128),  # On tensor cores.
    "settlers": (256, 128, 512),  # Threads for each of many queries. Each of few gets 1,024.
}
MAX_K = 1024  # The pool and the chosen groups fit the 48 KiB that every card gives a block unasked.
SHARING = 8  # Queries measured against each row that is read, by direct differences.
kernels = Kernels(__file__)


def uses_tensor_cores(job: Job[Params]) -> bool:
    return plan_for(job).product


def unused_files(job: Job[Params]) -> tuple[str, ...]:
    return () if plan_for(job).product else ("parts/product.cuh",)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    m, d = job.shapes["queries"]
    require_limits(job, MAX_K, TUNABLE)
    plan = plan_for(job)
    minima = {"minima": Buffer((plan.batch, plan.groups))}
    if not plan.product:
        return minima
    rows, pairs = plan.groups << plan.shift, padded(d, 32) // 2
    return minima | {
        "frame": Buffer((d + 1,)),
        "words": Buffer((rows, pairs), "uint32"),
        "offsets": Buffer((rows,)),
        "query_words": Buffer((padded(m), pairs), "uint32"),
        "query_offsets": Buffer((padded(m),)),
    }


def run(job: Job[Params]) -> None:
    a, plan, (m, d) = job.arrays, plan_for(job), job.shapes["queries"]
    block, layout = job.tuning["block"], (plan.shift, plan.groups)
    strips = 2 if 32 < d <= 128 else job.tuning["strips"]  # Registers hold no more of those.
    threads = job.tuning["settlers"] if m > job.hardware.processors else 1024
    sharing = min(m, SHARING)
    module = kernels(
        D=d,
        K=job.params.k,
        PRODUCT=plan.product,
        GROUPS=job.tuning["groups"],
        SHARING=sharing,
        STRIPS=strips,
        THREADS=threads,
    )
    # Direct differences have no frame, and `settle` then reads neither of these.
    framing = (a.query_offsets, a.frame) if plan.product else (a.minima, a.minima)
    for first, references in numbered_chunks(job):
        n = len(references)
        groups = plan.groups_of(n)
        if plan.product:
            with job.stage("prepare"):
                rounded, asked = (a.words, a.offsets), (a.query_words, a.query_offsets)
                module.find_frame[1, 32](references, a.queries, a.frame, n, m)
                module.round_rows[(groups << plan.shift) // 64, 256](
                    references, a.frame, *rounded, n
                )
                module.round_rows[padded(m) // 64, 256](a.queries, a.frame, *asked, m)
        for top, count in plan.batches():
            with job.stage("skim"):
                if plan.product:
                    module.skim_product[(blocks(count, block // 2 * strips), groups // 4), block](
                        *rounded, *asked, a.minima, top, count, *layout
                    )
                else:
                    module.skim_direct[(blocks(count, sharing), groups // 8), 256](
                        references, a.queries, a.minima, top, count, n, *layout
                    )
            with job.stage("settle"):
                lists = a.distances, a.indices
                module.settle[count, threads](
                    references, a.queries, a.minima, *framing, *lists, top, first, n, *layout
                )
