"""Every n-body implementation, on known answers and awkward sets of bodies."""

import numpy as np
import pytest
from support import assert_right, implementations, needs_gpu, on_every_implementation

from crosskernel.model.catalogue import find_workload

NBODY = find_workload("nbody")
everywhere = on_every_implementation("nbody")


def cloud(n):
    return NBODY.make(NBODY.cases["large"], "tiny", {"bodies": n})


@pytest.fixture
def solve(compute, implementation, tmp_path):
    """Gives the kernel's own outputs in the file's units, once they have passed the check."""

    def solve(bodies, **settings):
        np.save(tmp_path / "bodies.npy", bodies)
        problem = NBODY.read([tmp_path / "bodies.npy"], settings)
        outputs = compute(NBODY, implementation, problem)
        assert_right(NBODY, problem, outputs)
        length, mass = problem.context["units"]
        return outputs["accelerations"].astype(np.float64) * (mass / length**2)

    return solve


@everywhere
def test_two_bodies_by_hand(solve):
    """They are 3 apart, so 5 with the softening."""
    accelerations = solve([[1, 1, 1, 250], [2, 3, -1, 125]], softening=4)
    np.testing.assert_allclose(accelerations, [[1, 2, -2], [-2, -4, 4]], 2e-6)


@everywhere
@pytest.mark.parametrize("n", [1, 33])
def test_bodies_in_one_place_feel_nothing(solve, n):
    assert not solve(np.tile([0.5, -2, 3, 7], (n, 1))).any()


@everywhere
@pytest.mark.parametrize("n", [17, 512, 1_031])
def test_awkward_counts(compute, implementation, n):
    assert_right(NBODY, cloud(n), compute(NBODY, implementation, cloud(n)))


@everywhere
def test_the_solar_system_in_metres_and_kilograms(solve):
    """Neptune's distance cubed is beyond float32, and so is the Sun's weight on itself."""
    accelerations = solve([[0, 0, 0, 2e30], [1.5e11, 0, 0, 6e24], [0, -4.5e12, 0, 0]])
    expected = [6e24 / 1.5e11**2, -2e30 / 1.5e11**2, 2e30 / 4.5e12**2]
    np.testing.assert_allclose(accelerations[[0, 1, 2], [0, 0, 1]], expected, 1e-5)


@everywhere
@pytest.mark.parametrize("softening", [1.1e-18, 0.9e18])
def test_the_ends_of_the_range(solve, softening):
    accelerations = solve([[0, 0, 0, 1.0], [0, 0, 1, 3]], softening=softening)
    expected = np.array([3, -1]) / (1 + softening**2) ** 1.5
    np.testing.assert_allclose(accelerations[:, 2], expected, 1e-5)


@pytest.mark.parametrize("peer", [p for p in NBODY.peers() if not p.gpu_only], ids=lambda p: p.name)
def test_peers_are_right(compute, peer):
    assert_right(NBODY, cloud(1_031), compute(NBODY, peer, cloud(1_031)))


@needs_gpu
@pytest.mark.parametrize("choice", [0, 1, -1])
@pytest.mark.parametrize(
    "implementation",
    [one for one in implementations("nbody") if one.variant == "tuned"],
    ids=lambda one: one.name,
)
def test_slices_of_several_tiles_and_other_tunings(compute, implementation, choice):
    tuning = {name: values[choice] for name, values in implementation.tunable.items()}
    problem = cloud(70_001 if implementation.backend != "numpy" else 9_001)
    assert_right(NBODY, problem, compute(NBODY, implementation, problem, tuning=tuning))
