"""MRI's cases: F^H d alone on a stack of spirals, and the whole reconstruction of a phantom."""

import dataclasses

import numpy as np
from msgspec import structs

from crosskernel.kit import Case, Problem

from . import phantom
from .grids import as_pairs
from .inputs import Params, Scan, on_grid
from .priors import ANATOMY
from .trajectories import spiral, stack_of_spirals

_ARMS, _CROWDING = 8, 2
_RIM_GAP = 2  # Between the outer turns, where 1 would sample fully. The inner quarter is full.


def stacked(params: Params, rng: np.random.Generator, samples: int) -> Problem[Params]:
    """φ and d are all of about one size, unlike a scan's, so that the check misses no sample."""
    sizes, turns = rng.uniform(0.9, 1.1, (2, samples)), rng.random((2, samples))
    phi, data = as_pairs(sizes * np.exp(2j * np.pi * turns))
    return on_grid(Scan(stack_of_spirals(samples, params.grid), phi, data), 3, params)


def scanned(params: Params, rng: np.random.Generator, samples: int) -> Problem[Params]:
    grid = params.grid
    k = spiral(samples, grid, _CROWDING * grid / (2 * _ARMS * _RIM_GAP), _ARMS, _CROWDING)
    phi = np.sinc(k / grid).prod(axis=1)  # Voxels are squares.
    if params.strength is None:  # With the edges known, smoothing costs little.
        params = structs.replace(params, strength=float(phi @ phi))
    fine, reference = phantom.head(grid)
    scan = Scan(k, as_pairs(phi), as_pairs(phantom.measure(fine, k, rng)))
    problem = on_grid(scan, 2, params, phantom.coarse(reference))
    return dataclasses.replace(problem, context={**problem.context, "truth": phantom.coarse(fine)})


CASES = (
    Case(
        "volume",
        "F^H d alone, on a stack of spirals: sines and cosines are the limit",
        stacked,
        {
            "full": {"grid": 64, "samples": 32_768, "reconstruct": False},
            "small": {"grid": 24, "samples": 2_048, "reconstruct": False},
            "tiny": {"grid": 7, "samples": 37, "reconstruct": False},
        },
    ),
    Case(
        "paper",
        "F^H d alone, at the size that Stone et al. timed in 2008",
        stacked,
        {
            "full": {"grid": 128, "samples": 284_592, "reconstruct": False},
            "small": {"grid": 32, "samples": 1_112, "reconstruct": False},
            "tiny": {"grid": 11, "samples": 21, "reconstruct": False},
        },
    ),
    Case(
        "phantom",
        "The whole reconstruction of a spiral scan with an anatomical prior, beside gridding",
        scanned,
        {
            "full": {"grid": 128, "samples": 8_192, "prior": ANATOMY},
            "small": {"grid": 96, "samples": 4_608, "prior": ANATOMY},
            "tiny": {"grid": 9, "samples": 75, "prior": ANATOMY},
        },
    ),
)
