"""Small k-means problems, and a search for the nearest centre too plain to be wrong."""

import numpy as np
from support import definition_of

from crosskernel.model.catalogue import find_workload

KMEANS = find_workload("kmeans")
# Kernels are compiled for each (d, k) and some for each row count, so the tests share these.
ROWS = 211
K_OF_D = {1: 3, 2: 5, 3: 1, 4: 7, 5: 33, 6: 2, 7: 19, 8: 43, 9: 12}
K_OF_D |= {16: 64, 17: 5, 33: 9, 65: 70, 129: 131, 1000: 4}


def problem_of(points, start=None, iterations=3, converge=False):
    points = np.asarray(points, np.float32).reshape(len(points), -1)
    d = points.shape[1]
    start = points[: K_OF_D[d]] if start is None else start
    params = KMEANS.params_type(iterations=iterations, converge=converge)
    return definition_of(KMEANS).clustering(
        points, params, start=np.array(start, np.float32).reshape(-1, d)
    )


def blobs(d, rows=ROWS, seed=0):
    rng = np.random.default_rng([d, seed])
    return rng.standard_normal((4, d))[rng.integers(4, size=rows)] + rng.standard_normal((rows, d))


def distances(points, centres):
    points = np.asarray(points, np.float64)
    return np.stack([((points - centre) ** 2).sum(axis=1) for centre in centres], axis=1)


def nearest(points, centres):
    return distances(points, centres).argmin(axis=1)


def between_two_centres(d):
    """Points just off the plane midway between a centre and its nearest neighbour."""
    rng = np.random.default_rng(d)
    start = rng.standard_normal((K_OF_D[d], d))
    own = rng.integers(len(start), size=20 * ROWS)
    gap = start[distances(start, start).argsort(axis=1)[own, 1]] - start[own]
    along = 0.01 * rng.standard_normal(gap.shape)
    along -= gap * ((along * gap).sum(axis=1) / (gap**2).sum(axis=1))[:, None]
    share = 0.5 + rng.uniform(-2e-5, 2e-5, (len(own), 1))
    return _decided_in_float32(start[own] + share * gap + along, start)


def among_bunched_centres(d):
    """Two tight bunches of centres, so that keeping a rough search's best two is not enough."""
    rng = np.random.default_rng(d)
    bunches = rng.standard_normal((2, d))
    start = bunches[np.arange(K_OF_D[d]) % 2] + 2e-4 * rng.standard_normal((K_OF_D[d], d))
    points = bunches[rng.integers(2, size=20 * ROWS)] + rng.standard_normal((20 * ROWS, d))
    return _decided_in_float32(points, start)


def _decided_in_float32(points, start):
    """One pass over points whose second-nearest centre is twice as far off as the check allows."""
    points, start = points.astype(np.float32), start.astype(np.float32)
    first, second = np.sort(distances(points, start), axis=1)[:, :2].T
    mean = [points.mean(axis=0)]
    lengths = distances(points, mean)[:, 0] + distances(start, mean).max()
    decided = points[second - first > 2 * (1e-5 * first + 2.0**-21 * lengths)]
    assert len(decided) >= ROWS
    return problem_of(decided[:ROWS], start, iterations=1)
