"""SRAD's oracle, and the faults that its check must catch."""

import numpy as np
import pytest

from crosskernel.core.catalogue import find_workload

SRAD = find_workload("srad")


def diffuse(j, iterations, region=np.s_[:, :], border="edge", blur=False, stale=False, own_c=False):
    """The definition on a whole image, with faults to switch on."""
    first = j = j.astype(np.float64)
    for _ in range(iterations):
        measured = (first if stale else j)[region]
        q0 = measured.var() / measured.mean() ** 2
        padded = np.pad(j, 1, border)
        d = np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]) - j
        laplacian = d.sum(axis=0) / j
        q = ((d**2).sum(axis=0) / j**2 / 2 - laplacian**2 / 16) / (1 + laplacian / 4) ** 2
        c = np.ones_like(j) if blur else np.clip(1 / (1 + (q - q0) / (q0 * (1 + q0))), 0, 1)
        beyond = np.pad(c, (0, 1), border)
        south, east = (c, c) if own_c else (beyond[1:, :-1], beyond[:-1, 1:])
        j = j + 0.5 / 4 * (c * (d[0] + d[2]) + south * d[1] + east * d[3])
    return j


def unwritten_last_row(j, iterations):
    return np.vstack([diffuse(j, iterations)[:-1], j[-1:]])


FAULTS = {
    "a plain blur": lambda j, n: diffuse(j, n, blur=True),
    "a skipped iteration": lambda j, n: diffuse(j, n - 1),
    "an extra iteration": lambda j, n: diffuse(j, n + 1),
    "borders that wrap": lambda j, n: diffuse(j, n, border="wrap"),
    "borders that reflect": lambda j, n: diffuse(j, n, border="reflect"),
    "statistics of a corner": lambda j, n: diffuse(j, n, np.s_[:32, :32]),
    "statistics without the last row": lambda j, n: diffuse(j, n, np.s_[:-1]),
    "the first iteration's statistics": lambda j, n: diffuse(j, n, stale=True),
    "a pixel's own c on all sides": lambda j, n: diffuse(j, n, own_c=True),
    "a last row that is not updated": unwritten_last_row,
    "half precision": lambda j, n: diffuse(j, n).astype(np.float16),
    "zeros": lambda j, n: np.zeros_like(j),
    "nothing written": lambda j, n: np.full_like(j, np.nan),
}


def make(case, **settings):
    """The benchmark's own iterations, and so its own tolerance, on a smaller image."""
    return SRAD.make(SRAD.cases[case], "full", {"height": 160, "width": 200, **settings})


def passes(problem, result):
    outputs = {"smooth_grey": result.astype(np.float32)}
    return SRAD.module.check(problem, outputs, SRAD.module.oracle(problem)).passed


@pytest.mark.parametrize("case", SRAD.cases)
def test_the_definition_passes(case):
    problem = make(case)
    assert passes(problem, diffuse(problem.inputs["grey"], problem.params.iterations))


@pytest.mark.parametrize("case", SRAD.cases)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(case, fault):
    problem = make(case)
    assert not passes(problem, FAULTS[fault](problem.inputs["grey"], problem.params.iterations))


def test_a_region_includes_its_last_row_and_column():
    problem = make("large", roi="10-19,30-59")
    image = problem.inputs["grey"]
    assert passes(problem, diffuse(image, 4, np.s_[10:20, 30:60]))
    for wrong in (np.s_[10:19, 30:60], np.s_[10:20, 30:59], np.s_[30:60, 10:20], np.s_[:, :]):
        assert not passes(problem, diffuse(image, 4, wrong))


def test_the_oracles_bands_leave_no_seams():
    problem = make("large", height=35, width=9_000)
    expected = diffuse(problem.inputs["grey"], 4)
    np.testing.assert_allclose(SRAD.module.oracle(problem)["smooth_grey"], expected, 1e-13)


@pytest.mark.parametrize("roi", ["0-159,0-199", "150-159,3-9", "70-139,0-0"])
def test_shrinking_cuts_iterations_before_rows_and_keeps_the_regions_first_pixel(roi):
    problem = make("rodinia", roi=roi)
    quarter, part = (SRAD.module.shrink(problem, fraction) for fraction in (1 / 4, 1 / 32))
    assert (quarter.inputs["grey"].shape, quarter.params.iterations) == (
        problem.inputs["grey"].shape,
        5,
    )
    whole_work, part_work = SRAD.module.work(problem), SRAD.module.work(part)
    assert (4 * part_work.bytes_per_step, part_work.steps) == (whole_work.bytes_per_step, 2)
    whole_region, part_region = (
        one.inputs["grey"][SRAD.module.region_of(one.params, *one.inputs["grey"].shape).slices]
        for one in (problem, part)
    )
    np.testing.assert_array_equal(part_region, whole_region[:40])
