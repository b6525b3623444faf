"""SRAD's cases: bright and dark discs under multiplicative speckle, as in an ultrasound scan."""

import numpy as np

from crosskernel.kit import Case, Problem, blocks, empty, parallel_for, usable_cores

from .inputs import Params, diffusion, from_pixels

_CELL = 128  # Each cell of the scene holds one disc.
_BACKGROUND, _DISCS = 110, (30, 60, 160, 190)
_LOOKS = 9  # Speckle is gamma-distributed with mean 1 and variance 1/looks.


def speckled(params: Params, rng: np.random.Generator, height: int, width: int) -> Problem[Params]:
    image, cell = empty((height, width)), min(_CELL, height, width)
    offsets = (np.arange(cell) + 0.5) / cell - 0.5
    cell_of, across = np.divmod(np.arange(width), cell)
    bands = blocks(height, cell)
    seed = int(rng.integers(2**63))

    def draw(_: int, start: int, stop: int) -> None:
        for band in range(start, stop):
            own = np.random.default_rng([seed, band])  # The same picture on any number of cores.
            rows = image[band * cell : (band + 1) * cell]
            radii = own.uniform(0.2, 0.45, cell_of[-1] + 1)[cell_of]
            levels = own.choice(_DISCS, cell_of[-1] + 1).astype(np.float32)[cell_of]
            inside = offsets[: len(rows), None] ** 2 < radii**2 - offsets[across] ** 2
            speckle = own.standard_gamma(_LOOKS, rows.shape, np.float32) / _LOOKS
            pixels = np.where(inside, levels, _BACKGROUND) * speckle
            rows[:] = from_pixels(np.minimum(pixels, 255))["grey"]

    parallel_for(bands, draw, usable_cores())
    return diffusion({"grey": image}, params, picture=True)


CASES = (
    Case(
        "rodinia",
        "Rodinia's size: the image fits in a large GPU's cache, so launches are the limit",
        speckled,
        {
            "full": {"height": 2_048, "width": 2_048, "iterations": 20},
            "small": {"height": 512, "width": 512, "iterations": 20},
            "tiny": {"height": 37, "width": 53, "iterations": 3},
        },
    ),
    Case(
        "large",
        "An image far larger than the cache, so memory is the limit",
        speckled,
        {
            "full": {"height": 8_192, "width": 8_192, "iterations": 4},
            "small": {"height": 1_024, "width": 1_024, "iterations": 4},
            "tiny": {"height": 43, "width": 204, "iterations": 2},
        },
    ),
)
