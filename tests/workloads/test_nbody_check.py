"""What n-body's check refuses, with a whole oracle and with a sample."""

import numpy as np
import pytest

from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file

NBODY = find_workload("nbody")
REFERENCE = import_file(NBODY.folder / "reference.py")
PROBLEM = NBODY.make(NBODY.cases["large"], "tiny", {"bodies": 701})
BODIES = PROBLEM.inputs["bodies"]


def summed(others=BODIES, softening=0.01, own=BODIES):
    """A running sum in float32, as in the simple variants."""
    total = np.zeros((len(own), 3), np.float32)
    for other in others:
        gaps = other[:3] - own[:, :3]
        total += gaps * (other[3] / ((gaps**2).sum(axis=1, keepdims=True) + softening**2) ** 1.5)
    return total


@pytest.fixture(params=["whole", "sampled"])
def expected(request, monkeypatch):
    if request.param == "sampled":
        monkeypatch.setattr(REFERENCE, "_MOST_PAIRS", 1)
    expected = NBODY.oracle(PROBLEM)
    assert (len(expected["rows"]) < len(BODIES)) == (request.param == "sampled")
    return expected


def passes(accelerations, expected):
    return NBODY.check(PROBLEM, {"accelerations": accelerations}, expected).passed


def test_float32_passes_in_either_order(expected):
    assert passes(summed(), expected) and passes(summed(BODIES[::-1]), expected)


FAULTS = {
    "the last body is left out": lambda: summed(BODIES[:-1]),
    "the last body is counted twice": lambda: summed(BODIES[[*range(701), 700]]),
    "the softening is not squared": lambda: summed(softening=0.1),
    "the softening is next to none": lambda: summed(softening=1e-6),
    "the masses are taken as equal": lambda: summed(np.where([1, 1, 1, 0], BODIES, 1 / 701)),
    "the others are in float16": lambda: summed(BODIES.astype(np.float16).astype(np.float32)),
    "a root is too rough": lambda: summed() * (1 + 2**-12),
    "it repels": lambda: -summed(),
    "zeros": lambda: 0 * summed(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_wrong_kernels_fail(expected, fault):
    assert not passes(FAULTS[fault](), expected)


@pytest.mark.parametrize("factor", [np.nan, np.inf, 1e30, 0, 1.1])
def test_one_wrong_body_fails_even_outside_the_sample(expected, factor):
    accelerations = summed()
    accelerations[[*np.setdiff1d(np.arange(701), expected["rows"]), 350][0]] *= factor
    assert not passes(accelerations, expected)
