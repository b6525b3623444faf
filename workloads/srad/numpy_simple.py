"""Plain array code on one thread, a whole image at a time."""

import numpy as np

from crosskernel.kit import Buffer, Job

from .channels import channels, shape_of, untouched
from .workload import Params, region_of


def neighbours(image: np.ndarray) -> tuple[np.ndarray, ...]:
    """North, south, west and east. Beyond the border, a neighbour is the pixel itself."""
    padded = np.pad(image, 1, "edge")
    return padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]


def statistics(region: np.ndarray) -> float:
    j = region.astype(np.float64)
    mean = j.mean()
    return float(((j * j).mean() - mean**2) / mean**2)


def coefficient(image: np.ndarray, speckle: float) -> np.ndarray:
    if speckle <= 0:
        return np.zeros_like(image)
    north, south, west, east = neighbours(image)
    dn, ds, dw, de = north - image, south - image, west - image, east - image
    variation = 8 * (dn**2 + ds**2 + dw**2 + de**2) - (dn + ds + dw + de) ** 2
    with np.errstate(over="ignore", divide="ignore"):  # Infinities give c = 0 and c = 1.
        local = variation / (north + south + west + east) ** 2
        return np.minimum(speckle * (1 + speckle) / (speckle**2 + local), 1)


def update(source: np.ndarray, c: np.ndarray, target: np.ndarray, rate: float) -> None:
    # What flows between two pixels takes the c of the one to the south or east.
    dn, ds, dw, de = (neighbour - source for neighbour in neighbours(source))
    _, c_south, _, c_east = neighbours(c)
    target[:] = source + rate * (c * (dn + dw) + c_south * ds + c_east * de)


def scratch(job: Job[Params]) -> dict[str, Buffer]:
    return {"spare": Buffer(shape_of(job))}


def run(job: Job[Params]) -> dict[str, np.ndarray]:
    region, rate = region_of(job.params, *shape_of(job)), job.params.time_step / 4
    for source, target, spare in channels(job):
        for _ in range(job.params.iterations):
            with job.stage("statistics"):
                speckle = statistics(source[region.slices])
            with job.stage("coefficient"):
                c = coefficient(source, speckle)
            with job.stage("update"):
                update(source, c, target, rate)
            source, target, spare = target, spare, target
    return untouched(job)
