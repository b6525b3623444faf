"""Refusing a user's mixture if rounding to float32, or the default `reg`, has shaped it."""

import numpy as np

from crosskernel.kit import Arrays, Centred, InputError, Problem, quote

from .inputs import Params
from .mixture import diagonals, split
from .reference import Block, Gaussians

_ROUNDING = 2.0**-24
_HARMLESS = 1e-3  # Rounding of up to this share of a component's standard deviation.
_MOST_REG = 0.01  # The default `reg` may add this share to a variance.
_LEAST_MEMBERS = 10  # A component with fewer may have collapsed, which is what `reg` is for.
_LABELLED_ELEMENTS = 1 << 20


def likeliest(problem: Problem[Params], outputs: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """Each point's likeliest component, and that one's share of it."""
    points = problem.inputs["points"]
    gaussians = Gaussians(outputs["mixture"], points.shape[1], problem.params.full)
    step = max(1, _LABELLED_ELEMENTS // gaussians.means.size)
    owners, shares = np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    for first in range(0, len(points), step):
        rows = slice(first, first + step)
        found = Block(gaussians, points[rows]).shares
        owners[rows], shares[rows] = found.argmax(axis=0), found.max(axis=0)
    return owners, shares


def require_faithful(problem: Problem[Params], outputs: Arrays) -> None:
    source: Centred | None = problem.context.get("source")
    if source is None:
        return
    points, params = problem.inputs["points"], problem.params
    _, means, covariances = split(outputs["mixture"], points.shape[1], params.full)
    variances = diagonals(covariances)
    coarse = _ROUNDING * abs(means) > _HARMLESS * np.sqrt(abs(variances))
    swamped = (params.reg > _MOST_REG * variances) & problem.context["is_default_reg"]
    if not (coarse | swamped).any():
        return
    owners, _ = likeliest(problem, outputs)
    for component in np.flatnonzero((coarse | swamped).any(axis=1)):
        members = np.flatnonzero(owners == component)
        if len(members) < _LEAST_MEMBERS:
            continue
        members = members[:: len(members) // 4096 + 1]
        exact = source.moved(members)
        if ((points[members] - exact).var(axis=0) > _HARMLESS**2 * variances[component]).any():
            raise source.too_coarse("the points of a component")
        spreads = np.ptp(np.quantile(exact, [0.25, 0.75], axis=0), axis=0)
        varies = spreads > 1e-12 * abs(means[component] + source.origin)
        for column in np.flatnonzero(swamped[component] & varies)[:1]:
            variance = exact[:, column].var()
            raise InputError(
                f"a component's variance in column {quote(source.table.names[column])} is "
                f"{variance:.2g}, which the default reg of {params.reg:g} would distort; use "
                f"--set reg={variance * 1e-6:.0e}, or reg={params.reg:g} to keep it"
            )
