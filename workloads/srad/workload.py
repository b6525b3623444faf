"""Speckle-reducing anisotropic diffusion: smooth an image, except across its edges."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from crosskernel.kit import (
    Arrays,
    Exhibit,
    InputError,
    Problem,
    TableParams,
    Work,
    blocks,
    exhibit,
    fewer_steps,
    format_shape,
    is_image,
    read_table,
    write_array,
    write_image,
)

from .cases import CASES
from .inputs import (
    GREATEST_J,
    LEAST_J,
    Params,
    Region,
    diffusion,
    from_pixels,
    region_of,
    require_range,
)
from .reference import check, oracle

__all__ = ["CASES", "Params", "Region", "check", "oracle", "region_of"]

TITLE = "SRAD"
PATTERN = "stencil"
RESEMBLES = {"stencil": "large"}
EQUALITY = (
    "Every pixel matches a float64 run within 2^-20 of the greatest value beside it for each "
    "iteration, which is sixteen float32 roundings."
)
LADDERS = {"cuda": ("simple", "texture", "tiled", "fused", "gathered", "tuned")}

# With each difference and flow computed once: 18 for c, 7 for the update, 4 for the statistics.
_FLOPS_PER_PIXEL = 29
_EXHIBIT_SIDE = 512
_LEAST_PIXELS = 1 << 24  # Of a part. On fewer, tuned NumPy leaves some of 16 threads idle.


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    """A picture becomes J = exp(pixel/255), by channel. A table or an array is J itself."""
    if len(paths) != 1:
        raise InputError(f"srad takes one picture or table, not {len(paths)} files")
    (path,) = paths
    for setting in msgspec.structs.fields(TableParams) if is_image(path) else ():
        if getattr(params, setting.name) != setting.default:
            raise InputError(f"--set {setting.name} is for tables; {path.name} is a picture")
    table = read_table(path, params)
    channels, depth = {"grey": table.values}, table.depth
    if table.image_shape:
        pixels = table.values.reshape(*table.image_shape, -1)
        if depth:
            pixels, depth = depth.scaled(pixels)
        channels = from_pixels(pixels)
    for image in channels.values():
        require_range(image, path.name)
    problem = diffusion(channels, params, bool(table.image_shape))
    context = {**problem.context, "depth": depth}
    return dataclasses.replace(problem, notes=table.notes, context=context)


def work(problem: Problem[Params]) -> Work:
    if not problem.params.iterations:
        raise InputError("--set iterations=0 leaves nothing to time; use 1 or more")
    pixels = sum(image.size for image in problem.inputs.values())
    return Work(8 * pixels, _FLOPS_PER_PIXEL * pixels, problem.params.iterations, "iteration")


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Fewer iterations; and then a band of rows, with as much of the region as it can hold."""
    iterations, fraction = fewer_steps(problem.params.iterations, fraction, least=2)
    params = msgspec.structs.replace(problem.params, iterations=iterations)
    rows, cols = next(iter(problem.inputs.values())).shape
    region = region_of(params, rows, cols)
    kept = min(rows, max(blocks(_LEAST_PIXELS, cols), round(rows * fraction)))
    first = min(region.top, rows - kept)
    if params.roi is not None:
        top, bottom = region.top - first, min(region.bottom - first, kept)
        roi = f"{top}-{bottom - 1},{region.left}-{region.right - 1}"
        params = msgspec.structs.replace(params, roi=roi)
    channels = {name: image[first : first + kept] for name, image in problem.inputs.items()}
    return diffusion(channels, params, problem.context["picture"])


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The same scene under more speckle, which also moves a constant image."""
    channels = {}
    for name, image in problem.inputs.items():
        speckle = 0.75 + rng.random(image.shape, np.float32) / 2
        channels[name] = np.clip(image * speckle, LEAST_J, GREATEST_J)
    return dataclasses.replace(problem, inputs=channels)


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    """Over all the channels."""
    smooth = _smooth(problem, outputs)
    return {
        "mean": float(smooth.mean(dtype=np.float64)),
        "std": float(smooth.std(dtype=np.float64)),
        "min": float(smooth.min()),
        "max": float(smooth.max()),
    }


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """A picture, or J itself as .npy or .csv."""
    suffix, smooth = path.suffix.lower(), _smooth(problem, outputs)
    if suffix == ".npy" or (suffix == ".csv" and smooth.ndim == 2):
        write_array(path, smooth)
    elif is_image(path):
        write_image(path, _pixels(problem, smooth), problem.context.get("depth"))
    else:
        raise InputError(f"{path}: write a picture (.png, .jpg, .pgm), .npy or, if grey, .csv")


def exhibits(problem: Problem[Params], outputs: Arrays) -> list[Exhibit]:
    """The middle of a large image, since scaling it down would average the speckle away."""
    shape = next(iter(problem.inputs.values())).shape
    starts = [max(0, extent - _EXHIBIT_SIDE) // 2 for extent in shape]
    middle = tuple(slice(start, start + _EXHIBIT_SIDE) for start in starts)
    before = _stack(image[middle] for image in problem.inputs.values())
    after = _stack(outputs[name][middle] for name in problem.outputs)
    part = f" (the middle {format_shape(before.shape[:2])})" if before.shape[:2] != shape else ""
    depth = problem.context.get("depth")
    return [
        exhibit(f"Before{part}", _pixels(problem, before), _EXHIBIT_SIDE, depth),
        exhibit(f"After{part}", _pixels(problem, after), _EXHIBIT_SIDE, depth),
    ]


def _smooth(problem: Problem[Params], outputs: Arrays) -> np.ndarray:
    return _stack(outputs[name] for name in problem.outputs)


def _stack(channels: Iterable[np.ndarray]) -> np.ndarray:
    first, *others = channels
    return np.dstack([first, *others]) if others else first


def _pixels(problem: Problem[Params], image: np.ndarray) -> np.ndarray:
    """255·ln J undoes reading a picture. A table is drawn from its least J to its greatest."""
    if problem.context["picture"]:
        return 255 * np.log(image)
    table = problem.inputs["grey"]
    black, white = np.log([table.min(), table.max()], dtype=np.float64)
    return 255 * (np.log(image, dtype=np.float64) - black) / (white - black or 1)
