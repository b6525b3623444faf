"""The sums and the image in float64, and the check."""

import numpy as np

from crosskernel.kit import Arrays, Check, Problem, close, failed, worst_of

from .exact import sum_at, sum_on_grid
from .grids import as_complex, as_pairs
from .inputs import Params
from .solver import reconstruct

ROUNDING = 2.0**-24
IMAGE_TOLERANCE = 1e-3  # Of the image's norm: a tenth of a point of its error.
SOLVER_TOLERANCE = 1e-6  # Of the brightest voxel, between two float64 solves of the same sums.
SETTLED = 1e-6  # A residual from which on the solver's path no longer shows in the image.
MOST_PAIRS = 1 << 30  # Of samples and voxels off a grid, where each costs an exponential.
_LEAST_VOXELS, _ENDS = 1024, 64


def oracle(problem: Problem[Params]) -> Arrays:
    k, expected = problem.inputs["k"], {}
    for name in problem.outputs:
        weights = weights_of(problem, name)
        if axes := problem.context["axes"].get(name):
            total = sum_on_grid(k, weights, axes)
        else:
            total = sum_at(k, weights, problem.inputs[f"{name}_voxels"][checked_voxels(problem)])
        expected[name] = as_pairs(total)
    return expected | _image_from(problem, expected) if problem.params.reconstruct else expected


def check(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    """Its error is that of the sums, which is where implementations differ."""
    sums = worst_of(_check_sum(problem, name, outputs, expected) for name in problem.outputs)
    if not (sums.passed and problem.params.reconstruct):
        return sums
    image = _check_image(problem, outputs, expected)
    return sums if image.passed else image


def weights_of(problem: Problem[Params], name: str) -> np.ndarray:
    """Q is F^H applied to φ."""
    values = problem.inputs["phi" if name == "q" else "data"]
    return np.conj(as_complex(problem.inputs["phi"])) * as_complex(values)


def checked_voxels(problem: Problem[Params]) -> np.ndarray | slice:
    """All, unless they are many and form no grid: then both ends and a sample.

    The input seeds the sample, so a second input is checked at other voxels.
    """
    if problem.context["axes"]:
        return slice(None)
    count = len(problem.inputs["q_voxels"])
    affordable = max(_LEAST_VOXELS, MOST_PAIRS // len(problem.inputs["k"]))
    if count <= affordable:
        return slice(None)
    rng = np.random.default_rng(problem.inputs["phi"][:16].view(np.uint32).ravel())
    between = rng.choice(count - 2 * _ENDS, affordable - 2 * _ENDS, False)
    return np.r_[:_ENDS, np.sort(between) + _ENDS, count - _ENDS : count]


def tolerance_of(problem: Problem[Params], name: str) -> float:
    """Roundings of the largest phase, of a running sum over M samples, and of a sine."""
    k, voxels = problem.inputs["k"], problem.inputs[f"{name}_voxels"]
    radians = 2 * np.pi * float((np.abs(k) @ np.abs(voxels).max(axis=0)).max())
    return ROUNDING * (4 * radians + 2 * len(k) ** 0.5 + 64)


def _check_sum(problem: Problem[Params], name: str, outputs: Arrays, expected: Arrays) -> Check:
    if not (finite := np.isfinite(outputs[name]).all(axis=1)).all():
        count = int(np.count_nonzero(~finite))
        return failed("finite sums", f"{name} is not finite at voxel {finite.argmin()}", count)
    # Every voxel adds up terms of the same sizes, so all have one scale. Where the terms cancel at
    # every voxel, their rounding errors do not.
    weights, tolerance = weights_of(problem, name), tolerance_of(problem, name)
    scale = float(max(np.abs(expected[name]).max(), np.linalg.norm(weights)))
    checked = checked_voxels(problem)
    result = close(name, outputs[name][checked], expected[name], tolerance, scale)
    if isinstance(checked, slice) or not result.passed:
        return result
    # Outside the sample, look at the voxels that seem skipped, or exceed what any sum could be.
    sizes = np.abs(as_complex(outputs[name]))
    suspects = np.flatnonzero((sizes == 0) | (sizes > np.abs(weights).sum()))[:_LEAST_VOXELS]
    if not suspects.size:
        return result
    right = as_pairs(sum_at(problem.inputs["k"], weights, problem.inputs["q_voxels"][suspects]))
    scale, label = max(scale, np.abs(right).max()), f"{name} where it is 0 or very large"
    return worst_of([result, close(label, outputs[name][suspects], right, tolerance, scale)])


def _check_image(problem: Problem[Params], outputs: Arrays, expected: Arrays) -> Check:
    """Conjugate gradients amplify rounding, so only equal sums give equal voxels."""
    if "image" not in outputs:
        return failed("shape", f"there is no image of shape {expected['image'].shape}")
    solved = _image_from(problem, outputs)
    brightest = float(np.abs(solved["image"]).max())
    voxels = close("image", outputs["image"], solved["image"], SOLVER_TOLERANCE, brightest)
    if not voxels.passed:
        return voxels
    if (ran := outputs.get("iterations", 0)) != solved["iterations"]:
        return failed("iterations", f"the solver ran {ran} iterations of {solved['iterations']}")
    gap = np.linalg.norm(outputs["image"] - expected["image"])
    error = float(gap / (np.linalg.norm(expected["image"]) or 1))
    if expected["residual"] > SETTLED or error <= IMAGE_TOLERANCE:
        return voxels
    detail = f"the image differs from a float64 reconstruction by {error:.3g} of its norm"
    return Check(False, "relative error of image", error, IMAGE_TOLERANCE, 1, detail)


def _image_from(problem: Problem[Params], sums: Arrays) -> dict[str, np.ndarray]:
    return reconstruct(sums["q"], sums["fhd"], problem.inputs.get("links"), problem.params)
