"""SRAD's oracle, and the faults that its check must catch."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from perturbing import assert_perturbs
from support import definition_of

from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file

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
    return SRAD.check(problem, outputs, SRAD.oracle(problem)).passed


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
    np.testing.assert_allclose(SRAD.oracle(problem)["smooth_grey"], expected, 1e-13)


@pytest.mark.parametrize("roi", ["0-159,0-199", "150-159,3-9", "70-139,0-0"])
def test_shrinking_cuts_iterations_before_rows_and_keeps_the_regions_first_pixel(roi, monkeypatch):
    monkeypatch.setattr(definition_of(SRAD), "_LEAST_PIXELS", 1)
    problem = make("rodinia", roi=roi)
    quarter, part = (SRAD.shrink(problem, fraction) for fraction in (1 / 4, 1 / 32))
    assert (quarter.inputs["grey"].shape, quarter.params.iterations) == (
        problem.inputs["grey"].shape,
        5,
    )
    whole_work, part_work = SRAD.work(problem), SRAD.work(part)
    assert (4 * part_work.bytes_per_step, part_work.steps) == (whole_work.bytes_per_step, 2)
    whole_region, part_region = (
        one.inputs["grey"][
            definition_of(SRAD).region_of(one.params, *one.inputs["grey"].shape).slices
        ]
        for one in (problem, part)
    )
    np.testing.assert_array_equal(part_region, whole_region[:40])


@pytest.mark.parametrize("case", SRAD.cases)
def test_a_part_has_as_many_threads_as_the_whole(case):
    tuned, sizes = import_file(SRAD.folder / "numpy_tuned.py"), SRAD.cases[case].sizes["full"]
    image = np.empty((sizes["height"], sizes["width"]), np.float32)
    whole = dataclasses.replace(make(case), inputs={"grey": image})

    def threads(problem):
        shapes, tuning = {"grey": problem.inputs["grey"].shape}, {"tile": tuned.TUNABLE["tile"][0]}
        hardware = SimpleNamespace(processors=16)
        return tuned.useful_threads(
            SimpleNamespace(shapes=shapes, tuning=tuning, hardware=hardware)
        )

    assert threads(SRAD.shrink(whole, 1e-6)) == threads(whole)


def test_dark_pixels_are_judged_at_their_own_scale():
    problem = make("large")
    image = problem.inputs["grey"]
    image[:, :100] *= 1e-6
    result = diffuse(image, 4)
    assert passes(problem, result)
    result[:, :50] = image[:, :50]
    assert not passes(problem, result)


def test_a_skipped_iteration_shows_among_the_default_hundred():
    problem = make("rodinia", iterations=100)
    assert not passes(problem, diffuse(problem.inputs["grey"], 99))


@pytest.mark.parametrize("constant", [None, 1e-12, 1e12])
def test_a_second_input_has_another_answer(constant):
    problem = make("large")
    if constant:
        problem.inputs["grey"][:] = constant
    image = assert_perturbs(SRAD, problem, SRAD.oracle).inputs["grey"]
    definition_of(SRAD).require_range(image, "the second input")


@pytest.mark.parametrize("name", ["eager", "compiled"])
def test_the_peers_keep_nothing_from_the_call_before(monkeypatch, name):
    """On three channels, and on the GPU with a real graph if there is one."""
    torch, peers = pytest.importorskip("torch"), import_file(SRAD.folder / "peers.py")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        monkeypatch.setattr(torch, "compile", lambda function, **options: function)
    rng, params = np.random.default_rng(0), SRAD.params_type(iterations=3, roi="2-9,1-7")
    for _ in range(2):
        images = {colour: rng.uniform(1, 2, (11, 13)) for colour in ("red", "green", "blue")}
        problem = definition_of(SRAD).diffusion(images, params, picture=True)
        arrays = {key: torch.zeros(11, 13, device=device) for key in problem.outputs}
        arrays |= {key: torch.tensor(a, device=device) for key, a in problem.inputs.items()}
        shapes = dict.fromkeys(arrays, (11, 13))
        job = SimpleNamespace(params=params, shapes=shapes, arrays=SimpleNamespace(**arrays))
        outputs = {key: a.cpu().numpy() for key, a in (arrays | getattr(peers, name)(job)).items()}
        assert SRAD.check(problem, outputs, SRAD.oracle(problem)).passed
