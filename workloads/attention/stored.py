"""Room for the simple variants' scores, which they store for a block of heads at a time."""

from crosskernel.kit import MAX_ELEMENTS, Buffer, Job, Unavailable

from .workload import Params

_SCORES = 1 << 26  # In a block, unless one head has more: 256 MiB, and work for any GPU.


def stored_scores(job: Job[Params]) -> dict[str, Buffer]:
    (heads, queries, _), keys = job.shapes["q"], job.shapes["k"][1]
    if queries * keys > MAX_ELEMENTS:
        raise Unavailable(
            f"one head has {queries * keys:,} scores to store, and an array holds {MAX_ELEMENTS:,}",
            "use --variant=tuned, which stores none",
        )
    return {"scores": Buffer((max(1, min(heads, _SCORES // (queries * keys))), queries, keys))}
