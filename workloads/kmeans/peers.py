"""Library calls that a user could make instead. Only the call is timed; an audit is checked."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from crosskernel.kit import Job, Peer

from .workload import Params

# fit(points, start, passes) gives the labels, the centres and how many passes it ran.
Fit = Callable[[Any, Any, int], tuple[Any, Any, int]]

# Scores held at once: 256 MiB, which fits a small card, or about a CPU's last-level cache.
_GPU_SCORES, _CPU_SCORES = 1 << 26, 1 << 21
_MOST_COPIES, _COPIED_SUMS = 256, 1 << 20  # Of torch's sums: few atomics collide, and all fit L2.
_AUDIT_ELEMENTS = 1 << 20


def _scikit_learn_model(points: np.ndarray, start: np.ndarray, passes: int) -> Any:
    from sklearn.cluster import KMeans

    model = KMeans(len(start), init=start, n_init=1, max_iter=passes, tol=0, algorithm="lloyd")
    return model.fit(points)


def _scikit_learn(points: np.ndarray, start: np.ndarray, passes: int) -> tuple[Any, Any, int]:
    model = _scikit_learn_model(points, start, passes)
    return model.labels_, model.cluster_centers_, model.n_iter_


def _scikit_learn_pass(points: np.ndarray, start: np.ndarray, passes: int) -> tuple[Any, Any, int]:
    """`fit` overwrites its pass's labels, so `predict` repeats that search, centred as `fit` is."""
    model, mean = _scikit_learn_model(points, start, passes), points.mean(axis=0)
    centres, model.cluster_centers_ = model.cluster_centers_, start - mean
    return model.predict(points - mean), centres, model.n_iter_


def _torch_pass(points: Any, centres: Any, copy_of_row: Any, copies: int) -> tuple[Any, Any]:
    import torch

    k, lengths = len(centres), centres.square().sum(dim=1)
    parts = points.split(max(1, (_GPU_SCORES if points.is_cuda else _CPU_SCORES) // k))
    labels = torch.cat([torch.addmm(lengths, x, centres.T, alpha=-2).argmin(dim=1) for x in parts])
    slots = copy_of_row * k + labels
    sums = points.new_zeros(copies * k, points.shape[1]).index_add_(0, slots, points)
    # bincount would wait for the device, to learn its result's length.
    sizes = slots.new_zeros(copies * k).index_add_(0, slots, torch.ones_like(slots))
    sums, sizes = sums.view(copies, k, -1).sum(dim=0), sizes.view(copies, k, 1).sum(dim=0)
    return labels, torch.where(sizes > 0, sums / sizes, centres)


def _torch(
    points: Any, start: Any, passes: int, one_pass: Any = _torch_pass
) -> tuple[Any, Any, int]:
    """Points are centred, since the expanded square is accurate only near the origin."""
    import torch

    copies, mean = max(1, min(_MOST_COPIES, _COPIED_SUMS // start.numel())), points.mean(dim=0)
    copy_of_row = torch.arange(len(points), device=points.device) % copies
    points, centres = points - mean, start - mean
    for _ in range(passes):
        labels, centres = one_pass(points, centres, copy_of_row, copies)
    return labels.int(), centres + mean, passes


@lru_cache(maxsize=3)  # The timed loop, and the audit's two.
def _captured(rows: int, k: int, d: int, passes: int, device: Any) -> tuple[Any, ...]:
    """The whole loop over a compiled pass as one CUDA graph, with its fixed inputs and outputs."""
    import torch

    torch._dynamo.config.cache_size_limit = 256  # Each shape is compiled, and a sweep has many.
    one_pass = torch.compile(_torch_pass, fullgraph=True, dynamic=False)
    inputs = torch.rand(rows, d, device=device), torch.rand(k, d, device=device)
    _torch(*inputs, 2, one_pass)  # Nothing may be compiled during a capture.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        labels, centres, _ = _torch(*inputs, passes, one_pass)
    return graph, inputs, labels, centres


def _torch_compiled(points: Any, start: Any, passes: int) -> tuple[Any, Any, int]:
    graph, inputs, labels, centres = _captured(len(points), *start.shape, passes, points.device)
    inputs[0].copy_(points)
    inputs[1].copy_(start)
    graph.replay()
    return labels.clone(), centres.clone(), passes


def _flashlib(points: Any, start: Any, passes: int) -> tuple[Any, Any, int]:
    from flashlib import flash_kmeans

    # It uses the starting centres as one of its two buffers, so it gets a copy.
    labels, centres, done = flash_kmeans(
        points, len(start), max_iters=passes, tol=0.0, init_centroids=start.clone()
    )
    return labels, centres, done


def _flash_kmeans(points: Any, start: Any, passes: int) -> tuple[Any, Any, int]:
    from flash_kmeans import batch_kmeans_Euclid

    labels, centres, done = batch_kmeans_Euclid(
        points[None], len(start), max_iters=passes, tol=0.0, init_centroids=start[None]
    )
    return labels[0].int(), centres[0], done


def _run(fit: Fit, job: Job[Params]) -> dict[str, Any]:
    labels, centres, passes = fit(job.arrays.points, job.arrays.start, job.params.iterations)
    return {"labels": labels, "centres": centres, "passes": passes}


def _audit(fit: Fit, last_pass: Fit, job: Job[Params]) -> dict[str, Any]:
    """All passes but one give the centres that the labels are chosen by; then comes the last."""
    points, chosen_by, passes = job.arrays.points, job.arrays.start, job.params.iterations
    if passes > 1:
        _, chosen_by, done = fit(points, chosen_by, passes - 1)
        passes = passes if done == passes - 1 else done
    labels, centres, _ = last_pass(points, chosen_by, 1)
    host_labels, host_centres = job.fetch(labels, "int32"), job.fetch(centres)
    sizes = np.bincount(host_labels, minlength=len(host_centres)).astype(np.int32)
    return {
        "labels": labels,
        "centres": centres,
        "chosen_by": chosen_by,
        "sizes": job.send(sizes),
        "inertia": job.send(np.array([_inertia(job.fetch(points), host_labels, host_centres)])),
        "passes": passes,
    }


def _inertia(points: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> float:
    step, exact = max(1, _AUDIT_ELEMENTS // points.shape[1]), centres.astype(np.float64)
    blocks = (slice(first, first + step) for first in range(0, len(points), step))
    return sum(float(np.square(points[rows] - exact[labels[rows]]).sum()) for rows in blocks)


def _has_tf32(job: Job[Params]) -> bool:
    return job.hardware.capability >= 80


PEERS = (
    Peer(
        "scikit-learn",
        "numpy",
        partial(_run, _scikit_learn),
        requires=("sklearn", "sklearn.cluster"),
        audit=partial(_audit, _scikit_learn, _scikit_learn_pass),
        note=(
            "KMeans.fit. Its time includes validating and centring a copy of the points, and "
            "labelling them once more after the last pass. It stops early if no label changes, "
            "moves an empty cluster to a far point, and sums in float32."
        ),
    ),
    Peer(
        "torch",
        "torch",
        partial(_run, _torch),
        requires=("torch",),
        audit=partial(_audit, _torch, _torch),
        note=(
            "addmm, argmin and index_add_ in float32, on centred points and into several copies "
            "of the sums, never waiting for the device. It does not compute the inertia."
        ),
    ),
    Peer(
        "torch-compile",
        "torch",
        partial(_run, _torch_compiled),
        requires=("torch",),
        gpu_only=True,
        audit=partial(_audit, _torch_compiled, _torch_compiled),
        note="The torch peer, with its pass compiled and its whole loop as one CUDA graph.",
    ),
    Peer(
        "flashlib",
        "torch",
        partial(_run, _flashlib),
        requires=("flashlib",),
        gpu_only=True,
        tensor_cores=_has_tf32,
        audit=partial(_audit, _flashlib, _flashlib),
        note=(
            "flash_kmeans on float32, never waiting for the device. It multiplies in TF32, which "
            "mislabels near ties, and does not compute the inertia."
        ),
    ),
    Peer(
        "flash-kmeans",
        "torch",
        partial(_run, _flash_kmeans),
        requires=("flash_kmeans",),
        gpu_only=True,
        tensor_cores=_has_tf32,
        audit=partial(_audit, _flash_kmeans, _flash_kmeans),
        note=(
            "batch_kmeans_Euclid on float32. It multiplies in TF32, which mislabels near ties, "
            "waits for the device after each pass, and does not compute the inertia."
        ),
    ),
)
