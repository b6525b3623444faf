"""A launch for each anti-diagonal, with a thread per cell."""

from collections.abc import Mapping

import numpy as np

from crosskernel.kit import Buffer, Job, Kernels, blocks

from .diagonals import buffers, spans
from .tracing import trace
from .workload import Params

TUNABLE = {"block": (256, 64, 128, 512)}
kernels = Kernels(__file__)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return buffers(job)


def run(job: Job[Params]) -> Mapping[str, np.ndarray]:
    a, block, gap = job.arrays, job.tuning["block"], job.params.gap
    fill = kernels(LETTERS=len(a.matrix), TRACEBACK=job.params.traceback).fill
    (older, last, new), count = a.diagonals, len(a.pairs)
    with job.stage("fill"):
        for number, span in enumerate(spans(job)):
            fill[blocks(count * span, block), block](
                a.residues,
                a.pairs,
                a.matrix,
                older,
                last,
                new,
                a.scores,
                a.moves,
                count,
                gap,
                number,
                span,
            )
            older, last, new = last, new, older
    return trace(job)
