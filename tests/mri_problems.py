"""Small MRI problems, and the definition written out as a dense matrix."""

import numpy as np

from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file

MRI = find_workload("mri")


def part(name):
    return import_file(MRI.folder / f"{name}.py")


def scan_of(samples, grid, dimensions, seed=0, scale=1, **settings):
    """Samples anywhere in k-space, with φ and d of about one size."""
    rng, inputs = np.random.default_rng(seed), part("inputs")
    k = rng.uniform(-grid / 2, grid / 2, (samples, 3)) * (np.arange(3) < dimensions)
    values = rng.uniform(0.7, 1.3, (2, samples)) * np.exp(2j * np.pi * rng.random((2, samples)))
    phi, data = part("grids").as_pairs(values)
    params = inputs.Params(grid=grid, **settings)
    return inputs.on_grid(inputs.Scan(k, phi, scale * data), dimensions, params)


def parboil_bytes(k, voxels, phi):
    floats = np.concatenate([*np.transpose(k), *np.transpose(voxels), *np.transpose(phi)])
    return np.array([len(k), len(voxels)], "<i4").tobytes() + floats.astype("<f4").tobytes()


def complex_of(pairs):
    return pairs[..., 0].astype(float) + 1j * pairs[..., 1]


def forward(problem, dimensions):
    """F, with a row for each sample and a column for each voxel, x running fastest."""
    grid, k = problem.params.grid, problem.inputs["k"].astype(float)
    x = (np.indices((grid,) * dimensions).reshape(dimensions, -1)[::-1] - grid / 2) / grid
    return complex_of(problem.inputs["phi"])[:, None] * np.exp(-2j * np.pi * k[:, :dimensions] @ x)
