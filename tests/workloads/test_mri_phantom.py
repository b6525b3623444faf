"""The simulated scan, gridding, and how the iterative reconstruction compares with it."""

import numpy as np
import pytest
from mri_problems import MRI, complex_of, forward, part

phantom, gridding = part("phantom"), part("gridding")


@pytest.mark.parametrize("size", ["small", "full"])
def test_the_iterative_error_is_under_half_of_griddings(compute, size):
    problem = MRI.make(MRI.cases["phantom"], size, {})
    (separable,) = (one for one in MRI.implementations(["numpy"]) if one.other_algorithm)
    outputs, truth = compute(MRI, separable, problem), problem.context["truth"]
    iterative = phantom.error_of(np.abs(complex_of(outputs["image"])), truth)
    gridded = phantom.error_of(part("pictures").gridding_image(problem), truth)
    assert iterative < gridded / 2
    assert outputs["residual"] < part("reference").SETTLED
    _, first, _, last, _ = (exhibit.title for exhibit in MRI.exhibits(problem, outputs))
    assert first.startswith("Gridding") and f"{gridded:.1%}" in first
    assert "anatomical prior" in last and f"{iterative:.1%}" in last


def test_the_scan_is_not_made_by_the_model_that_inverts_it(monkeypatch):
    """Without noise, the data are near what the coarse truth predicts, but not equal to it."""
    monkeypatch.setattr(phantom, "NOISE", 0)
    problem = MRI.make(MRI.cases["phantom"], "small", {"grid": 24, "samples": 288})
    predicted = forward(problem, 2) @ problem.context["truth"].ravel()
    assert 0.005 < phantom.error_of(predicted, complex_of(problem.inputs["data"])) < 0.1


def test_the_reference_image_is_not_the_truth():
    fine, reference = phantom.head(64)
    assert phantom.error_of(reference, fine) > 0.5
    only_in_the_scan = (np.diff(fine) != 0) & (np.diff(reference) == 0)
    assert only_in_the_scan.any()


@pytest.mark.parametrize("grid", [16, 15])
def test_gridding_is_as_good_as_the_exact_sum(grid):
    rng = np.random.default_rng(0)
    k, weights = rng.uniform(-grid / 2, grid / 2, (99, 3)), rng.standard_normal((99, 2)) @ [1, 1j]
    k[:, 2] = 0
    exact = part("exact").sum_on_grid(k, weights, part("grids").image_axes(grid, 2)) / grid**2
    assert phantom.error_of(gridding.gridded(k[:, :2], weights, grid).ravel(), exact) < 1e-4


def test_gridding_recovers_a_fully_sampled_blob():
    """With no help from the truth, so the density compensation is right in size as well."""
    k = part("trajectories").spiral(6_000, 32, 8, 8, crowding=2)[:, :2].astype(float)
    data = 32**2 * 2 * np.pi * 0.05**2 * np.exp(-2 * (np.pi * 0.05) ** 2 * (k**2).sum(axis=1))
    y, x = np.ix_(*part("grids").image_axes(32, 2))
    blob = np.exp(-(x**2 + y**2) / (2 * 0.05**2))
    assert phantom.error_of(gridding.gridded(k, gridding.areas(k) * data, 32), blob) < 0.02


@pytest.mark.parametrize(("samples", "grid"), [(32_768, 64), (284_592, 128), (37, 7)])
def test_a_stack_of_spirals_fills_a_cylinder(samples, grid):
    k = part("trajectories").stack_of_spirals(samples, grid)
    assert len(np.unique(k, axis=0)) == samples
    assert list(np.unique(k[:, 2])) == list(np.arange(grid) - grid // 2)
    assert 0.45 * grid < np.hypot(k[:, 0], k[:, 1]).max() <= grid / 2
