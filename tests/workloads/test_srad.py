"""Every SRAD implementation, on known answers and awkward images."""

import math

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import assert_right, on_every_implementation

from crosskernel.model.catalogue import find_workload

SRAD = find_workload("srad")
pytestmark = on_every_implementation("srad")


@pytest.fixture(scope="module")
def problem_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("srad") / "image.npy"

    def problem_of(image, **chosen):
        np.save(path, image)
        return SRAD.read([path], chosen)

    return problem_of


def speckle(shape, seed=0):
    return np.random.default_rng(seed).gamma(4, 0.25, shape).astype(np.float32)


def test_borders_are_clamped(compute, problem_of, implementation):
    problem = problem_of([[1, 2, 4], [3, 5, 2]], iterations=1)
    np.testing.assert_allclose(
        compute(SRAD, implementation, problem)["smooth_grey"],
        [[1.187146, 2.256105, 3.687648], [2.944013, 4.592707, 2.332381]],
        atol=1.5e-6,
    )


@pytest.mark.parametrize(
    ("shape", "iterations"),
    [((1, 1), 1), ((1, 67), 2), ((67, 1), 1), ((7, 11), 5), ((17, 516), 1), ((5, 4_099), 1)],
    ids=str,
)
def test_awkward_shapes(compute, problem_of, implementation, shape, iterations):
    problem = problem_of(speckle(shape), iterations=iterations)
    assert_right(SRAD, problem, compute(SRAD, implementation, problem))


@st.composite
def spans(draw, extents):
    extent = draw(st.sampled_from(extents))
    first = draw(st.integers(0, extent - 1))
    return extent, f"{first}-{extent - 1 - draw(st.integers(0, extent - 1 - first))}"


@settings(max_examples=8, phases=[Phase.generate])
@given(
    down=spans([17, 2, 7, 9, 15, 16, 33]),
    across=spans([61, 3, 4, 28, 29, 30, 59, 120, 121, 127]),
    iterations=st.integers(1, 3),
    time_step=st.sampled_from([1, 0.5, 0.125]),
)
def test_any_region_is_right_and_conserves_the_sum(
    compute, problem_of, implementation, down, across, iterations, time_step
):
    image, chosen = speckle((down[0], across[0])), {"lambda": time_step}
    problem = problem_of(image, iterations=iterations, roi=f"{down[1]},{across[1]}", **chosen)
    outputs = compute(SRAD, implementation, problem)
    assert_right(SRAD, problem, outputs)
    assert math.fsum(outputs["smooth_grey"].flat) == pytest.approx(math.fsum(image.flat), 2e-7)


def test_no_iterations_change_nothing(compute, problem_of, implementation):
    image = speckle((7, 11))
    outputs = compute(SRAD, implementation, problem_of(image, iterations=0))
    np.testing.assert_array_equal(outputs["smooth_grey"], image)


def test_a_constant_image_stays_exactly_so(compute, problem_of, implementation):
    image = np.full((19, 23), 1.1, np.float32)
    outputs = compute(SRAD, implementation, problem_of(image, iterations=1))
    np.testing.assert_array_equal(outputs["smooth_grey"], image)


def test_a_constant_region_changes_nothing(compute, problem_of, implementation):
    image = speckle((19, 23))
    image[3:18, 5:22] = 0.7
    outputs = compute(SRAD, implementation, problem_of(image, iterations=2, roi="3-17,5-21"))
    np.testing.assert_array_equal(outputs["smooth_grey"], image)


def test_variance_does_not_cancel_far_from_zero(compute, problem_of, implementation):
    """q0² is 6e-8 here, which sums of raw float32 squares would lose altogether."""
    problem = problem_of(8_192 + 4 * speckle((19, 23)), iterations=2)
    assert_right(SRAD, problem, compute(SRAD, implementation, problem))


@pytest.mark.parametrize("scale", [2e-11, 2e11])
def test_the_ends_of_the_range(compute, problem_of, implementation, scale):
    problem = problem_of(scale * speckle((19, 23)), iterations=1)
    assert_right(SRAD, problem, compute(SRAD, implementation, problem))


def test_a_spike_whose_local_variation_overflows(compute, problem_of, implementation):
    image = 1e-10 * speckle((19, 23))
    image[9, 9] = 1e11
    problem = problem_of(image, iterations=1, roi="0-4,0-4")
    expected = SRAD.oracle(problem)["smooth_grey"]
    np.testing.assert_allclose(
        compute(SRAD, implementation, problem)["smooth_grey"], expected, 1e-5
    )


def test_pixels_that_span_many_decades(compute, problem_of, implementation):
    image = np.exp(np.random.default_rng(0).normal(0, 3, (61, 67)))
    problem = problem_of(image, iterations=2, **{"lambda": 1})
    assert_right(SRAD, problem, compute(SRAD, implementation, problem))


def test_colour_channels_are_filtered_apart(compute, tmp_path, implementation):
    pixels = np.random.default_rng(0).integers(0, [20, 90, 256], (7, 11, 3)).astype(np.uint8)
    (tmp_path / "colour.ppm").write_bytes(b"P6 11 7 255\n" + pixels.tobytes())
    problem = SRAD.read([tmp_path / "colour.ppm"], {"iterations": 1})
    assert_right(SRAD, problem, compute(SRAD, implementation, problem))


def test_other_tunings(compute, problem_of, implementation):
    tuning = {name: values[1] for name, values in implementation.tunable.items()}
    problem = problem_of(speckle((141, 236)), iterations=3, roi="5-139,3-233")
    assert_right(SRAD, problem, compute(SRAD, implementation, problem, tuning=tuning))
