"""SRAD's parameters, and making a problem of a picture or a table."""

import re
from collections.abc import Mapping
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, field

from crosskernel.kit import Buffer, InputError, Problem, TableParams, format_shape, narrowed

GREY, COLOUR = ("grey",), ("red", "green", "blue")
# Outside these, squares of J or of its smallest differences overflow or vanish in float32.
LEAST_J, GREATEST_J = 1e-12, 1e12
_ROI = re.compile(r"([0-9]{1,18})-([0-9]{1,18}),([0-9]{1,18})-([0-9]{1,18})")


class Params(TableParams, frozen=True, kw_only=True):
    iterations: Annotated[int, Meta(ge=0, le=10**6)] = 100
    time_step: float = field(default=0.5, name="lambda")
    roi: str | None = None  # "r0-r1,c0-c1", from 0 and inclusive. By default, the whole image.


class Region(NamedTuple):
    """Where speckle is measured. As in a slice, `bottom` and `right` lie just outside."""

    top: int
    bottom: int
    left: int
    right: int

    @property
    def area(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


def region_of(params: Params, rows: int, cols: int) -> Region:
    if params.roi is None:
        return Region(0, rows, 0, cols)
    where, whole = f"--set roi={params.roi}", f"0-{rows - 1},0-{cols - 1}"
    if not (match := _ROI.fullmatch(re.sub(r"\s*([-,])\s*", r"\1", params.roi.strip()))):
        raise InputError(f"{where}: expected rows, then columns, counted from 0, such as {whole}")
    top, bottom, left, right = map(int, match.groups())
    for axis, first, last, count in (("row", top, bottom, rows), ("column", left, right, cols)):
        if first > last:
            raise InputError(f"{where}: the {axis}s run backwards; write {last}-{first}")
        if last >= count:
            raise InputError(
                f"{where}: {axis} {last} is outside the image, which is "
                f"{format_shape((rows, cols))}; stay within {whole}"
            )
    return Region(top, bottom + 1, left, right + 1)


def diffusion(channels: Mapping[str, np.ndarray], params: Params, picture: bool) -> Problem[Params]:
    """Each channel's J is an input, and has an output named `smooth_` and then the same."""
    if not 0 <= params.time_step <= 1:  # Within these, a new J is an average of old ones.
        cause = "makes the diffusion unstable" if np.isfinite(params.time_step) else "is not finite"
        raise InputError(
            f"--set lambda={params.time_step}: this time step {cause}; use one from 0 to 1"
        )
    rows, cols = shape = next(iter(channels.values())).shape
    region_of(params, rows, cols)
    colour = " in colour" if len(channels) > 1 else ""
    steps = f"{params.iterations:,} iteration{'' if params.iterations == 1 else 's'}"
    return Problem(
        inputs=narrowed(channels),
        outputs={f"smooth_{name}": Buffer(shape) for name in channels},
        params=params,
        shape=f"{format_shape(shape)}{colour}, {steps}",
        context={"picture": picture},
    )


def from_pixels(pixels: np.ndarray) -> dict[str, np.ndarray]:
    """J = exp(pixel/255), by channel."""
    planes = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    names = GREY if len(planes) == 1 else COLOUR
    with np.errstate(over="ignore"):  # A picture of floats may hold anything.
        return {name: np.exp(plane / 255) for name, plane in zip(names, planes, strict=True)}


def require_range(image: np.ndarray, file_name: str) -> None:
    if image.min() >= LEAST_J and image.max() <= GREATEST_J:
        return
    if (bad := image <= 0).any():
        cause = "must be positive; add an offset to the values, or save them as a picture"
    else:
        bad = (image < LEAST_J) | (image > GREATEST_J)
        cause = f"must be from {LEAST_J:g} to {GREATEST_J:g} in float32; rescale the values"
    row, col = np.unravel_index(bad.argmax(), bad.shape)
    raise InputError(
        f"{file_name} row {row + 1}, column {col + 1} of the values: "
        f"J is {image[row, col]:g}, and {cause}"
    )
