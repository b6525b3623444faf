"""MRI's parameters, and making a problem of a scan."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, field, structs

from crosskernel.kit import (
    Buffer,
    InputError,
    Job,
    Problem,
    TableParams,
    Unavailable,
    format_shape,
    narrowed,
    require_host_memory,
)

from .grids import image_axes, q_axes, voxels_of
from .priors import links_of

# For each voxel of the doubled grid: Q's voxels and sums, and the solver's matrices and vectors.
_RECONSTRUCTION_BYTES = 180


class Params(TableParams, frozen=True, kw_only=True):
    grid: Annotated[int, Meta(ge=2, le=4096)] = 64
    reconstruct: bool = True  # If not, F^H d alone.
    strength: float | None = field(default=None, name="lambda")  # By default, Σ|φ|²/10.
    prior: str = "identity"  # Or "differences", or a reference image's file.
    edge: Annotated[float, Meta(ge=0, lt=1)] = 0.02  # Of the reference's range: a larger step.
    iterations: Annotated[int, Meta(ge=1, le=10**6)] = 500
    tolerance: Annotated[float, Meta(ge=0, lt=1)] = 1e-8  # Of the residual, relative to F^H d.


class Scan(NamedTuple):
    """A row for each sample."""

    k: np.ndarray  # kx, ky and kz, which is 0 in two dimensions.
    phi: np.ndarray  # The transform of a voxel's shape: real and imaginary.
    data: np.ndarray


def on_grid(
    scan: Scan, dimensions: int, params: Params, anatomy: np.ndarray | None = None
) -> Problem[Params]:
    """Each sum is an output, with its voxels in an input named after it."""
    shape, axes = (params.grid,) * dimensions, {"fhd": image_axes(params.grid, dimensions)}
    inputs = scan._asdict()
    if params.reconstruct:
        require_host_memory(
            _RECONSTRUCTION_BYTES * (2 * params.grid) ** dimensions,
            f"a reconstruction with grid={params.grid}",
        )
        params = structs.replace(params, strength=_strength(params, scan))
        axes["q"] = q_axes(params.grid, dimensions)
        if params.prior != "identity":
            inputs["links"] = links_of(params.prior, shape, params.edge, anatomy)
    voxels = {name: voxels_of(its_axes) for name, its_axes in axes.items()}
    alone = "" if params.reconstruct else ", F^H d alone"
    return Problem(
        inputs=narrowed(inputs | {f"{name}_voxels": rows for name, rows in voxels.items()}),
        outputs={name: Buffer((len(rows), 2)) for name, rows in voxels.items()},
        params=params,
        shape=f"{format_shape(shape)}, {len(scan.k):,} samples{alone}",
        context={"axes": axes, "anatomy": anatomy},
    )


def at_voxels(
    k: np.ndarray, phi: np.ndarray, voxels: np.ndarray, params: Params
) -> Problem[Params]:
    """Q alone, at voxels that need form no grid."""
    return Problem(
        inputs=narrowed({"k": k, "phi": phi, "q_voxels": voxels}),
        outputs={"q": Buffer((len(voxels), 2))},
        params=structs.replace(params, reconstruct=False),
        shape=f"{len(voxels):,} voxels, {len(k):,} samples, Q alone",
        context={"axes": {}},
    )


def dimensions_of(job: Job[Params]) -> int:
    """Of the grid, for an algorithm that needs one."""
    if "fhd" not in job.shapes:
        raise Unavailable("it needs the voxels to be on a grid, and this file lists its own")
    return 2 if job.shapes["fhd"][0] == job.params.grid**2 else 3


def _strength(params: Params, scan: Scan) -> float:
    if params.strength is None:  # Σ|φ|² is the mean eigenvalue of F^H F.
        return float(np.einsum("ij,ij", scan.phi, scan.phi, dtype=np.float64)) / 10
    if not 0 <= params.strength <= 1e30:
        raise InputError(f"--set lambda={params.strength}: expected a number from 0 to 1e30")
    return params.strength
