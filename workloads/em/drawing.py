"""A picture of a fitted mixture over its points."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from .mixture import split, whiten
from .reference import Block, Gaussians

MOST_POINTS = 3_000  # More would hide the ellipses, and swell the record.
INCHES, DOTS_AN_INCH = (4.8, 3.8), 100


def draw(
    points: np.ndarray, mixture: np.ndarray, full: bool, names: Sequence[str], origin: np.ndarray
) -> bytes:
    """As PNG, in the first two columns: a mixture's marginal there is a mixture too."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    d, sample = points.shape[1], points[:: -(-len(points) // MOST_POINTS)]
    gaussians = Gaussians(mixture, d, full)
    owners = Block(gaussians, sample).shares.argmax(axis=0)
    colours = colormaps["tab10"](np.arange(len(mixture)) % 10)
    figure = Figure(INCHES, DOTS_AN_INCH, layout="constrained")
    axes = figure.subplots()
    size = np.clip(4_000 / len(sample), 2, 12)
    sample = sample + origin
    axes.scatter(sample[:, 0], sample[:, 1], size, colours[owners], alpha=0.5, linewidths=0)
    angles = np.linspace(0, 2 * np.pi, 97)
    circle = 2 * np.stack([np.cos(angles), np.sin(angles)])
    weights, means, covariances = split(mixture.astype(np.float64), d, full)
    means = means + origin
    for weight, mean, covariance, colour in zip(weights, means, covariances, colours, strict=True):
        plane = covariance[:2, :2] if full else np.diag(covariance[:2])
        ring = np.linalg.solve(whiten(plane[None])[0], circle) + mean[:2, None]
        axes.plot(*ring, color=0.8 * colour[:3], linewidth=0.5 + 1.3 * weight / weights.max())
    axes.scatter(means[:, 0], means[:, 1], 30, "black", marker="+", linewidths=1, zorder=3)
    # A column's name is not a formula, whatever signs it holds.
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1], parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png")
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(packed, "PNG")
    return packed.getvalue()
