"""Skim each group of references down to its least distance, on tensor cores if there are many
queries; then a block per query settles the few groups that matter in float32."""

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .groups import padded, plan_for, require_limits
from .walk import numbered_chunks
from .workload import Params

TUNABLE = {
    # The most groups. More take more memory for minima; fewer are longer to measure again.
    "groups": (8192, 4096, 2048),
    "strips": (4, 2),  # Strips of 16 queries that a warp of `skim_product` holds.
    "block": (256, 128),  # Threads in a block of `skim_product`.
    # Threads in a block of `settle`. With few queries it is 1,024, to keep the GPU busy.
    "settlers": (256, 128, 512),
}
# So that `settle` fits the 48 KiB of shared memory that a block gets by default.
MAX_K = 1024
# Queries that share each load of a reference, when skimming by direct differences.
SHARING = 8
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
        "halves": Buffer((rows, pairs), "uint32"),
        "offsets": Buffer((rows,)),
        "query_halves": Buffer((padded(m), pairs), "uint32"),
        "query_offsets": Buffer((padded(m),)),
    }


def run(job: Job[Params]) -> None:
    a, plan, (m, d) = job.arrays, plan_for(job), job.shapes["queries"]
    block, layout = job.tuning["block"], (plan.shift, plan.groups)
    # From 33 to 128 columns, whole queries stay in registers, and only two strips of them fit.
    strips = 2 if 32 < d <= 128 else job.tuning["strips"]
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
                rounded, rounded_queries = (a.halves, a.offsets), (a.query_halves, a.query_offsets)
                module.find_frame[1, 32](references, a.queries, a.frame, n, m)
                module.round_rows[(groups << plan.shift) // 64, 256](
                    references, a.frame, *rounded, n
                )
                module.round_rows[padded(m) // 64, 256](a.queries, a.frame, *rounded_queries, m)
        for top, count in plan.batches():
            with job.stage("skim"):
                if plan.product:
                    module.skim_product[(blocks(count, block // 2 * strips), groups // 4), block](
                        *rounded, *rounded_queries, a.minima, top, count, *layout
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
