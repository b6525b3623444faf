"""The two sums as a generalised reduction over samples. Every implementation supplies its step."""

from collections.abc import Callable
from typing import Any

from crosskernel.kit import Job

from .workload import Params, reconstruct


def sum_and_solve(job: Job[Params], add: Callable[..., object]) -> dict[str, Any]:
    """`add(k, phi, values, voxels, sums, first, stop)` adds a chunk's terms to `sums[first:stop]`.

    A term is conj(φ)·value·e^{2πi k·x}. The values are d for F^H d, and φ itself for Q.
    """
    a = vars(job.arrays)
    names = [name for name in ("q", "fhd") if name in a]
    for name in names:
        job.transfers.fill(a[name], 0)
    for k, phi, *data in job.chunks(*(a[name] for name in ("k", "phi", "data") if name in a)):
        for name in names:
            values, share = phi if name == "q" else data[0], job.share(a[name].shape[0])
            with job.stage("Q" if name == "q" else "F^H d"):
                if share:
                    add(k, phi, values, a[f"{name}_voxels"], a[name], share.start, share.stop)
    job.merge(*(a[name] for name in names))
    if not job.params.reconstruct:
        return {}
    with job.stage("conjugate gradients"):
        links = job.host_inputs.get("links")
        return reconstruct(job.fetch(a["q"]), job.fetch(a["fhd"]), links, job.params)
