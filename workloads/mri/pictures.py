"""The phantom's reconstructions side by side, each with its error."""

import numpy as np

from crosskernel.core.images import exhibit
from crosskernel.core.problem import Arrays, Problem
from crosskernel.core.record import Exhibit

from .gridding import gridded
from .grids import as_complex
from .inputs import Params
from .phantom import error_of
from .priors import ANATOMY, links_of
from .reference import weights_of
from .solver import reconstruct

_SIDE = 384
_PRIORS = {ANATOMY: "the anatomical prior", "differences": "a prior that knows no edges"}


def gridding_image(problem: Problem[Params]) -> np.ndarray:
    """It alone is helped by the truth, to the brightness that gives it the least error."""
    k, truth = problem.inputs["k"][:, :2], problem.context["truth"]
    image = np.abs(gridded(k, weights_of(problem, "fhd"), problem.params.grid))
    return image * np.vdot(image, truth) / np.vdot(image, image)


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    params, truth = problem.params, problem.context.get("truth")
    if truth is None or not params.reconstruct:
        return []
    images = {params.prior: outputs["image"]}
    if params.prior == ANATOMY:  # To show how much of the gain is the reference image's.
        links = links_of("differences", truth.shape, 0, None)
        weaker = Params(grid=params.grid, strength=(params.strength or 0) / 100)
        plain = reconstruct(outputs["q"], outputs["fhd"], links, weaker)["image"]
        images = {"differences": plain, **images}
    results = {"Gridding, density-compensated": gridding_image(problem)}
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
