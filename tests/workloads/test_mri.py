"""Every MRI implementation, on known answers and awkward shapes."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from mri_problems import MRI, complex_of, parboil_bytes, part, scan_of
from support import assert_right, implementations, needs_gpu, on_every_implementation

from crosskernel.devices.host import InPlace
from crosskernel.model.backend import Hardware
from crosskernel.model.job import Job
from crosskernel.system.errors import Unavailable

every = on_every_implementation("mri")
BY_NAME = {one.name: one for one in implementations("mri")}


@every
def test_one_sample_is_a_plane_wave(compute, tmp_path, implementation):
    """x runs along a row from −1/2, and the exponent's sign is positive."""
    (tmp_path / "one.csv").write_text("kx,ky,re,im\n1,0,0,2\n")
    problem = MRI.read([tmp_path / "one.csv"], {"grid": 4, "reconstruct": False})
    image = complex_of(compute(MRI, implementation, problem)["fhd"]).reshape(4, 4)
    np.testing.assert_allclose(image, [[-2j, 2, 2j, -2]] * 4, atol=1e-5)


@every
@pytest.mark.parametrize(
    ("samples", "grid", "dimensions"),
    [(1, 2, 2), (7, 2, 3), (9, 67, 2), (513, 11, 3), (1_024, 16, 2), (4_099, 5, 2), (3, 130, 2)],
)
def test_awkward_shapes(compute, implementation, samples, grid, dimensions):
    problem = scan_of(samples, grid, dimensions, reconstruct=False)
    assert_right(MRI, problem, compute(MRI, implementation, problem))


@every
@pytest.mark.parametrize(("dimensions", "prior"), [(2, "differences"), (3, "identity")])
def test_reconstructions_in_chunks(compute, implementation, dimensions, prior):
    """Taichi's own arrays cannot be sliced, so a GPU gets those of the staged path."""
    problem = scan_of(37, 5, dimensions, prior=prior)
    outputs = compute(MRI, implementation, problem, chunk_rows=16, memory="staged")
    assert_right(MRI, problem, outputs)


@every
@pytest.mark.parametrize("scale", [1e-12, 7e11])
def test_the_ends_of_the_range(compute, implementation, scale):
    problem = scan_of(19, 6, 2, scale=scale, reconstruct=False)
    assert_right(MRI, problem, compute(MRI, implementation, problem))


@every
def test_weights_on_the_axes_and_at_zero(compute, implementation):
    """Where an angle is undefined, or lies on a branch cut."""
    problem = scan_of(8, 6, 2, reconstruct=False)
    problem.inputs["phi"][:] = 1, 0
    problem.inputs["data"][:5] = [[0, 0], [-1, 0], [0, 1], [0, -1], [1, 0]]
    problem.inputs["data"][5:] = [[-1, -0.0], [1e-30, -1e-30], [-1e-7, 1]]
    assert_right(MRI, problem, compute(MRI, implementation, problem))


@every
def test_no_signal_gives_a_black_image(compute, implementation):
    outputs = compute(MRI, implementation, scan_of(5, 4, 2, scale=0))
    assert not outputs["image"].any()
    assert outputs["iterations"] == 0


@every
def test_q_at_voxels_off_a_grid(pool, compute, tmp_path, implementation):
    rng = np.random.default_rng(0)
    k, voxels = rng.uniform(-32, 32, (41, 3)), rng.uniform(-0.5, 0.5, (27, 3))
    (tmp_path / "q.bin").write_bytes(parboil_bytes(k, voxels, rng.standard_normal((41, 2))))
    problem = MRI.read([tmp_path / "q.bin"], {})
    if not implementation.other_algorithm:
        assert_right(MRI, problem, compute(MRI, implementation, problem))
        return
    compute(MRI, implementation, scan_of(1, 2, 2))  # Skips what cannot run here at all.
    with pytest.raises(Unavailable, match="on a grid"):
        pool.compute(MRI, implementation, problem)


@every
@pytest.mark.parametrize("choice", [1, -1])
def test_other_tunings(compute, implementation, choice):
    if not implementation.tunable:
        pytest.skip("it has no launch parameters")
    tuning = {name: values[choice] for name, values in implementation.tunable.items()}
    problem = scan_of(1_031, 17, 3, reconstruct=False)
    assert_right(MRI, problem, compute(MRI, implementation, problem, tuning=tuning))


@pytest.mark.parametrize("name", ["numpy_simple", "numpy_tuned", "numpy_separable"])
@pytest.mark.parametrize("ranks", [3, 29])
def test_ranks_fill_only_their_own_voxels(name, ranks):
    """With 29, some ranks have none of F^H d's 25."""
    problem, module = scan_of(37, 5, 2, reconstruct=False), part(name)
    tuning = {key: values[0] for key, values in BY_NAME[name].tunable.items()}
    shapes = {key: value.shape for key, value in (problem.inputs | problem.outputs).items()}
    total = np.zeros(shapes["fhd"], np.float32)
    for rank in range(ranks):
        job = Job(problem.params, shapes, tuning, Hardware(2), InPlace(), rank=rank, ranks=ranks)
        buffers = problem.outputs | getattr(module, "scratch", lambda job: {})(job)
        arrays = {key: np.full(b.shape, np.nan, b.dtype) for key, b in buffers.items()}
        job.arrays = SimpleNamespace(**problem.inputs, **arrays)
        job.merge = lambda sums: np.add(total, sums, out=total)
        module.run(job)
        assert list(np.flatnonzero(job.arrays.fhd.any(axis=1))) == list(job.share(25))
    assert_right(MRI, problem, {"fhd": total})


@pytest.mark.parametrize("peer", MRI.peers(), ids=lambda peer: peer.name)
@pytest.mark.parametrize(("grid", "dimensions"), [(16, 2), (9, 2), (7, 3)])
def test_peers_pass_the_check(compute, peer, grid, dimensions):
    problem = scan_of(200, grid, dimensions)
    assert_right(MRI, problem, compute(MRI, peer, problem))


def test_the_compiled_peers_terms_are_right_before_compiling(monkeypatch):
    torch, peers = pytest.importorskip("torch"), part("peers")
    monkeypatch.setattr(peers, "_compiled_terms", lambda: peers._terms)
    monkeypatch.setattr(peers, "_FUSED_PAIRS", 37 * 50)
    problem, sums = scan_of(37, 5, 3, reconstruct=False), torch.zeros(125, 2)
    inputs = (torch.from_numpy(problem.inputs[name]) for name in ("k", "phi", "data", "fhd_voxels"))
    peers._fused(*inputs, sums, 0, 125)
    assert_right(MRI, problem, {"fhd": sums.numpy()})


def test_finufft_is_right_at_the_corners_of_the_largest_volume(compute):
    """In float32, its error there is over the limit."""
    problem = MRI.make(MRI.cases["paper"], "full", {"samples": 2_048})
    assert_right(MRI, problem, compute(MRI, MRI.peers()[-1], problem))


@needs_gpu
@pytest.mark.parametrize("name", ["cuda_fasttrig", "cuda_tuned", "triton_tuned", "taichi_tuned"])
def test_fast_trigonometry_moves_the_error_by_under_a_tenth_of_a_point(compute, name):
    problem = MRI.make(MRI.cases["phantom"], "full", {})
    accurate, fast = (
        np.abs(complex_of(compute(MRI, BY_NAME[one], problem)["image"]))
        for one in ("cuda_constant", name)
    )
    errors = [part("phantom").error_of(i, problem.context["truth"]) for i in (accurate, fast)]
    assert 0 < abs(errors[0] - errors[1]) < 0.001


@needs_gpu
@every
def test_a_long_sum_at_the_largest_phases(compute, implementation):
    """`paper`'s samples, at the two rows of voxels that lie furthest out."""
    whole = MRI.make(MRI.cases["paper"], "full", {})
    voxels, (z, y, x) = whole.inputs["fhd_voxels"][:256], whole.context["axes"]["fhd"]
    problem = dataclasses.replace(
        whole,
        inputs=whole.inputs | {"fhd_voxels": voxels},
        outputs={"fhd": dataclasses.replace(whole.outputs["fhd"], shape=(256, 2))},
        context={"axes": {"fhd": [z[:1], y[:2], x]}},
    )
    assert_right(MRI, problem, compute(MRI, implementation, problem))
