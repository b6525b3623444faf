"""Library calls that a user could make instead, doing the same steps from the same start."""

import math
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from crosskernel.kit import Job, Peer

from .mixture import LEAST_COUNT, join, outer, split
from .workload import Params

# Terms and scores held at once: 1 GiB, which fits a small card, or about a CPU's last-level cache.
_GPU_ELEMENTS, _CPU_ELEMENTS = 1 << 28, 1 << 21
_SLAB = 1024  # Rows in one float32 sum. One sum over a million rows loses the fifth digit.


def _estimator(job: Job[Params], **options: Any) -> Any:
    from sklearn.mixture import GaussianMixture

    params = job.params
    weights, means, covariances = split(job.arrays.start, job.shapes["points"][1], params.full)
    return GaussianMixture(
        len(weights),
        covariance_type=params.covariance,
        tol=0,
        reg_covar=params.reg,
        weights_init=weights / weights.sum(dtype=np.float64),
        means_init=means,
        precisions_init=np.linalg.inv(covariances) if params.full else 1 / covariances,
        **options,
    )


def _fit(estimator: Any, points: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That it has not converged, which is the intention.
        estimator.fit(points)
    return join(estimator.weights_, estimator.means_, estimator.covariances_).astype(np.float32)


def _scikit_learn(job: Job[Params]) -> dict[str, Any]:
    return {"mixture": _fit(_estimator(job, max_iter=job.params.iterations), job.arrays.points)}


def _scikit_learn_audit(job: Job[Params]) -> dict[str, Any]:
    """A step at a time, to see each one's result."""
    estimator, points = _estimator(job, max_iter=1, warm_start=True), job.arrays.points
    mixture, means = job.arrays.start, []
    for _ in range(job.params.iterations):
        previous, mixture = mixture, _fit(estimator, points)
        means.append(estimator.lower_bound_)
    log_likelihoods = np.array([*means, estimator.score(points)], np.float64)
    return {"mixture": mixture, "previous": previous, "log_likelihoods": log_likelihoods}


def _terms(points: Any, origin: Any, full: bool) -> Any:
    import torch

    x = points - origin
    return torch.cat([torch.ones_like(x[:, :1]), x, outer(x, x, full).flatten(1)], dim=1)


def _coefficients(mixture: Any, origin: Any, full: bool) -> Any:
    """Each component's log density, as a weighted sum of a point's terms."""
    import torch

    weights, means, covariances = split(mixture.double(), len(origin), full)
    offsets = means - origin
    if full:
        # Plain cholesky and inv would wait for the device, to raise their errors.
        roots = torch.linalg.cholesky_ex(covariances).L.diagonal(dim1=1, dim2=2)
        precisions = torch.linalg.inv_ex(covariances).inverse
        pulls = (precisions * offsets[:, None]).sum(dim=2)
    else:
        roots, precisions, pulls = covariances.sqrt(), 1 / covariances, offsets / covariances
    constants = weights.log() - (roots.log() + pulls * offsets / 2).sum(dim=1)
    constants -= len(origin) / 2 * math.log(2 * math.pi)
    return torch.column_stack([constants, pulls, precisions.flatten(1) / -2]).float()


def _expect(terms: Any, model: Any) -> tuple[Any, Any]:
    scores = terms @ model.T
    shares = scores.softmax(dim=1)
    # The log of the sum, without the exponentials over again.
    return shares, (scores.amax(1) - shares.amax(1).log()).double().sum()


def _maximise(terms: Any, shares: Any) -> Any:
    """shares.T @ terms, as a batch of short float32 products that are added up in float64."""
    slabs = len(terms) // _SLAB
    end = slabs * _SLAB
    sums = (shares[end:].T @ terms[end:]).double() if end < len(terms) else 0
    if slabs:
        left, right = (x[:end].view(slabs, _SLAB, -1) for x in (shares, terms))
        sums = sums + (left.mT @ right).double().sum(dim=0)
    return sums


def _refit(sums: Any, origin: Any, reg: Any, rows: int, full: bool) -> Any:
    import torch

    counts = sums[:, :1] + LEAST_COUNT
    _, offsets, seconds = split(sums / counts, len(origin), full)
    covariances = (seconds - outer(offsets, offsets, full) + reg).flatten(1)
    return torch.cat([counts / rows, origin + offsets, covariances], dim=1).float()


_STAGES: tuple[Any, ...] = (_terms, _coefficients, _expect, _maximise, _refit)


def _torch(job: Job[Params], stages: tuple[Any, ...] = _STAGES) -> dict[str, Any]:
    import torch

    terms_of, coefficients, expect, maximise, refit = stages
    points, params, full = job.arrays.points, job.params, job.params.full
    (rows, d), (k, width) = points.shape, job.shapes["start"]
    origin, elements = points.mean(dim=0), _GPU_ELEMENTS if points.is_cuda else _CPU_ELEMENTS
    parts = points.split(_SLAB * max(1, elements // (width + 2 * k) // _SLAB))

    def expand() -> Iterator[Any]:
        return (terms_of(part, origin, full) for part in parts)

    kept = list(expand()) if rows * width <= _GPU_ELEMENTS else None
    previous = mixture = job.arrays.start
    reg = params.reg * (torch.eye(d, device=points.device) if full else points.new_ones(d))
    totals = points.new_zeros(params.iterations + 1, dtype=torch.float64)
    for step in range(params.iterations + 1):
        model = coefficients(mixture, origin, full)
        sums = torch.zeros_like(mixture, dtype=torch.float64)
        for terms in kept or expand():
            shares, total = expect(terms, model)
            totals[step] += total
            if step < params.iterations:
                sums += maximise(terms, shares)
        if step < params.iterations:
            previous, mixture = mixture, refit(sums, origin, reg, rows, full)
    return {"mixture": mixture, "previous": previous, "log_likelihoods": totals / rows}


@cache
def _compiled_stages() -> tuple[Any, ...]:
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    return tuple(torch.compile(stage, fullgraph=True, dynamic=False) for stage in _STAGES)


def _torch_compiled(job: Job[Params]) -> dict[str, Any]:
    return _torch(job, _compiled_stages())


PEERS = (
    Peer(
        "scikit-learn",
        "numpy",
        _scikit_learn,
        requires=("sklearn", "sklearn.mixture"),
        audit=_scikit_learn_audit,
        note=(
            "GaussianMixture.fit from the same start, with no early stop. Its time includes "
            "validating the points. Its diagonal moments are about zero, so they cancel far from "
            "it, and it raises an error if rounding leaves a covariance singular."
        ),
    ),
    Peer(
        "torch",
        "torch",
        _torch,
        requires=("torch",),
        note=(
            "Two float32 matrix products a step, on the points' coordinates and their products, "
            "with softmax between them. Sums are float32 within 1,024 rows. All moments are about "
            "the data's mean, which is less arithmetic but cancels for a tight component."
        ),
    ),
    Peer(
        "torch-compile",
        "torch",
        _torch_compiled,
        requires=("torch",),
        gpu_only=True,
        note="The torch peer, with each stage of a step compiled. The loop is not a CUDA graph.",
    ),
)
