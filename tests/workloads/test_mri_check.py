"""MRI's oracle and solver against the definition, and the faults that the check must catch."""

import numpy as np
import pytest
from mri_problems import MRI, complex_of, forward, parboil_bytes, part, scan_of
from perturbing import assert_perturbs

as_pairs = part("grids").as_pairs


def differences(reference, edge):
    """W, a row at a time."""
    rows, voxels = [], np.arange(reference.size).reshape(reference.shape)
    for axis in range(reference.ndim):
        along = np.moveaxis(voxels, axis, 0)
        for a, b in zip(along[:-1].flat, along[1:].flat, strict=True):
            if abs(reference.flat[a] - reference.flat[b]) <= edge * np.ptp(reference):
                rows.append(1.0 * (voxels.ravel() == b) - (voxels.ravel() == a))
    return np.array(rows)


@pytest.mark.parametrize(("grid", "dimensions"), [(8, 2), (7, 2), (2, 2), (4, 3), (5, 3)])
@pytest.mark.parametrize("prior", ["identity", "differences", "file"])
def test_the_oracle_solves_the_dense_system(tmp_path, grid, dimensions, prior):
    reference = np.zeros((grid,) * dimensions)
    if prior == "file":
        reference[1:, : grid // 2], reference[0] = 5, 0.05
        np.save(prior := str(tmp_path / "reference.npy"), reference)
    problem = scan_of(150, grid, dimensions, prior=prior, strength=20.0, tolerance=1e-12)
    f, expected = forward(problem, dimensions), MRI.oracle(problem)
    w = np.eye(reference.size) if prior == "identity" else differences(reference, 0.02)
    fhd = f.conj().T @ complex_of(problem.inputs["data"])
    np.testing.assert_allclose(complex_of(expected["fhd"]), fhd, atol=1e-10)
    image = np.linalg.solve(f.conj().T @ f + 20 * w.T @ w, fhd)
    np.testing.assert_allclose(complex_of(expected["image"]).ravel(), image, atol=1e-9)


@pytest.mark.parametrize("prior", ["anatomy", "differences"])
def test_the_preconditioner_saves_iterations(monkeypatch, prior):
    settings = {"grid": 48, "samples": 1_152, "iterations": 500, "tolerance": 1e-7}
    problem = MRI.make(MRI.cases["phantom"], "small", settings | {"prior": prior, "lambda": 100})
    with_it = MRI.oracle(problem)["iterations"]
    monkeypatch.setattr(part("system").Preconditioner, "apply", lambda self, residual: residual + 0)
    assert with_it < MRI.oracle(problem)["iterations"]


def test_no_regularisation_still_gives_a_finite_image():
    expected = MRI.oracle(scan_of(5, 8, 2, strength=0.0, tolerance=0))
    assert np.isfinite(expected["image"]).all()


def rounded(values, bits):
    mantissas, exponents = np.frexp(values)
    return np.ldexp(np.round(mantissas * 2**bits) / 2**bits, exponents)


def summed(problem, sign=1, conjugate=True, samples=np.s_[:], shift=0, axes=np.s_[:], bits=53):
    """The definition, with faults to switch on."""
    k, phi, data = (problem.inputs[name][samples] for name in ("k", "phi", "data"))
    voxels = problem.inputs["fhd_voxels"].astype(float)[:, axes] + shift
    waves = np.exp(sign * 2j * np.pi * voxels @ k.T)
    weights = (np.conj if conjugate else np.asarray)(complex_of(phi)) * complex_of(data)
    return as_pairs(complex_of(rounded(as_pairs(waves), bits)) @ weights)


def without_small(sums):
    return np.where(np.abs(sums) < 0.01 * np.abs(sums).max(), 0, sums)


FAULTS = {
    "the wrong sign": lambda p: summed(p, sign=-1),
    "φ not conjugated": lambda p: summed(p, conjugate=False),
    "the last sample skipped": lambda p: summed(p, samples=np.s_[:-1]),
    "the last voxel skipped": lambda p: np.vstack([summed(p)[:-1], [0, 0]]),
    "a hundredth of a voxel off": lambda p: summed(p, shift=0.01 / p.params.grid),
    "x and z swapped": lambda p: summed(p, axes=np.s_[::-1]),
    "TF32": lambda p: summed(p, bits=11),
    "added to the last call's": lambda p: 2 * summed(p),
    "voxels under a hundredth of the peak dropped": lambda p: without_small(summed(p)),
    "zeros": lambda p: 0 * summed(p),
    "nothing written": lambda p: np.nan * summed(p),
}


def verdict(problem, outputs):
    return MRI.check(problem, outputs, MRI.oracle(problem))


@pytest.mark.parametrize("fault", [None, *FAULTS])
def test_faults_in_a_sum(fault):
    problem = MRI.make(MRI.cases["volume"], "small", {"grid": 10, "samples": 300})
    sums = FAULTS.get(fault, summed)(problem).astype(np.float32)
    assert verdict(problem, {"fhd": sums}).passed == (fault is None)


def test_one_lost_sample_shows_at_full_size():
    """`paper` has the most samples and the widest tolerance. Its sums stay below 5 deviations."""
    problem, reference = MRI.make(MRI.cases["paper"], "full", {}), part("reference")
    weights = np.abs(reference.weights_of(problem, "fhd"))
    greatest = 5 * np.linalg.norm(weights) / np.sqrt(2)
    assert weights.min() > 2 * reference.tolerance_of(problem, "fhd") * greatest


@pytest.mark.parametrize("iterations", [80, 3])
@pytest.mark.parametrize(
    "fault", [None, "q", "no prior", "one step", "a step short", "voxel", "zeros", "nan", "absent"]
)
def test_faults_in_a_reconstruction(fault, iterations):
    """Both where the solver settles, and where it is stopped early."""
    settings = {"grid": 16, "samples": 128, "iterations": iterations}
    problem, changes = MRI.make(MRI.cases["phantom"], "small", settings), {}
    if fault in ("no prior", "one step"):
        changes = {"prior": "identity"} if fault == "no prior" else {"iterations": 1}
    elif fault == "a step short":
        changes = {"iterations": int(MRI.oracle(problem)["iterations"]) - 1}
    outputs = MRI.oracle(MRI.make(MRI.cases["phantom"], "small", settings | changes))
    if fault == "q":
        outputs["q"][-1] = 0
    elif fault == "voxel":
        outputs["image"][8, 8] *= 1.001
    elif fault == "absent":
        del outputs["image"]
    elif fault in ("zeros", "nan"):
        outputs["image"] *= 0 if fault == "zeros" else np.nan
    assert verdict(problem, outputs).passed == (fault is None)


def test_many_voxels_off_a_grid_are_sampled_and_it_is_said(tmp_path, monkeypatch):
    monkeypatch.setattr(part("reference"), "MOST_PAIRS", 1)
    rng = np.random.default_rng(0)
    k, voxels, phi = (rng.random(shape, np.float32) for shape in ((5, 3), (3_000, 3), (5, 2)))
    (tmp_path / "q.bin").write_bytes(parboil_bytes(k, voxels, phi))
    problem = MRI.read([tmp_path / "q.bin"], {})
    assert "checks 1,024 of the voxels" in problem.notes[0]
    q = as_pairs(np.exp(2j * np.pi * voxels.astype(float) @ k.T) @ (phi**2).sum(axis=1))
    assert verdict(problem, {"q": q}).passed
    for voxels, value in ((np.s_[-1], 0), (np.s_[1_000:1_032], 0), (np.s_[1_500], np.nan)):
        spoilt = q.copy()
        spoilt[voxels] = value
        assert not verdict(problem, {"q": spoilt}).passed
    sample = part("reference").checked_voxels(problem)
    for value in (0, 1e3):
        spoilt = q.copy()
        spoilt[np.setdiff1d(np.arange(3_000), sample)[0]] = value
        assert not verdict(problem, {"q": spoilt}).passed
    second = MRI.perturb(problem, rng)
    assert set(part("reference").checked_voxels(second)) != set(sample)


@pytest.mark.parametrize("scale", [1, 0], ids=["a scan", "no signal"])
def test_a_second_input_changes_both_sums(scale):
    problem = scan_of(90, 6, 2, scale=scale, prior="differences")
    second = assert_perturbs(MRI, problem, MRI.oracle)
    for name in ("q", "fhd"):
        stale = MRI.oracle(second) | {name: MRI.oracle(problem)[name]}
        assert verdict(second, stale).measure == f"relative error of {name}"


@pytest.mark.parametrize("case", MRI.cases)
def test_a_part_has_its_share_of_the_work(case):
    whole = MRI.make(MRI.cases[case], "small", {})
    eighth = MRI.shrink(whole, 1 / 8)
    assert 8 * MRI.work(eighth).flops_per_step == MRI.work(whole).flops_per_step
    assert 8 * eighth.params.iterations == whole.params.iterations
    assert f"{len(eighth.inputs['k']):,} samples" in eighth.shape
