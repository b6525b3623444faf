"""The phantom's reconstructions side by side, each with its error."""

import numpy as np

from crosskernel.kit import Arrays, Exhibit, Problem, exhibit

from .gridding import areas, gridded
from .grids import as_complex
from .inputs import Params
from .phantom import error_of
from .priors import ANATOMY, links_of
from .reference import weights_of
from .solver import reconstruct

_SIDE = 384
_FILTER_POWERS = (0, 0.5, 1, 1.5, 2, 3)
_PRIORS = {ANATOMY: "the anatomical prior", "differences": "a prior that knows no edges"}


def gridding_image(problem: Problem[Params]) -> np.ndarray:
    """It alone is helped by the truth, to the filter and brightness that give the least error."""
    k, truth, grid = problem.inputs["k"][:, :2], problem.context["truth"], problem.params.grid
    weights = areas(k) * weights_of(problem, "fhd")
    hann = np.cos(np.pi * np.hypot(*k.T) / grid) ** 2  # Trades sharpness for less aliasing.
    images = [np.abs(gridded(k, weights * hann**power, grid)) for power in _FILTER_POWERS]
    scaled = [image * (image * truth).sum() / (image * image).sum() for image in images]
    return min(scaled, key=lambda image: error_of(image, truth))


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    params, truth = problem.params, problem.context.get("truth")
    if truth is None or not params.reconstruct:
        return []
    images = {params.prior: outputs["image"]}
    if params.prior == ANATOMY:  # To show how much of the gain is the reference image's.
        links = links_of("differences", truth.shape, 0, None)
        weaker = Params(grid=params.grid, strength=(params.strength or 0) / 10)
        plain = reconstruct(outputs["q"], outputs["fhd"], links, weaker)["image"]
        images = {"differences": plain, **images}
    results = {"Gridding, density-compensated and filtered": gridding_image(problem)}
    for prior, image in images.items():
        what = _PRIORS.get(prior, "the chosen prior")
        results[f"Iterative, with {what}"] = np.abs(as_complex(image))
    shown = {"The phantom": truth}
    shown |= {
        f"{name}: {error_of(image, truth):.1%} error": image for name, image in results.items()
    }
    if params.prior == ANATOMY:
        shown["The prior's reference image, which lacks the lesion"] = problem.context["anatomy"]
    zoom = np.ones((max(1, _SIDE // params.grid),) * 2)
    return [exhibit(title, np.kron(255 * image, zoom), _SIDE) for title, image in shown.items()]
