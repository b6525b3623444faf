"""MRI reconstruction from non-Cartesian samples: two sums of exponentials, then a linear solve."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from crosskernel.kit import (
    Arrays,
    InputError,
    Problem,
    Rows,
    Work,
    is_image,
    narrowed,
    write_array,
    write_image,
)

from .cases import CASES
from .files import read_scan
from .grids import as_complex, as_pairs
from .inputs import Params, dimensions_of
from .pictures import exhibits
from .reference import check, checked_voxels, oracle
from .solver import reconstruct

__all__ = ["CASES", "Params", "check", "dimensions_of", "exhibits", "oracle", "reconstruct"]

TITLE = "MRI reconstruction"
PATTERN = "generalised reduction"
EQUALITY = (
    "At every voxel, Q and F^H d match float64 within 2^-24 × (4 × the largest phase + 2√samples "
    "+ 64) of their greatest value. The image is the solver's on those sums, at every voxel and "
    "after as many iterations, and once settled is within 0.1% of a float64 reconstruction."
)
BENCHMARK = {"iterations": 80, "tolerance": 0}
ROWS = Rows("reduction", ("k", "phi", "data"), sharded=False)
LADDERS = {"cuda": ("global", "simple", "layout", "constant", "fasttrig", "tuned")}

# With a weight's angle folded into the phase: five multiply-adds, a sine and a cosine.
_FLOPS_PER_PAIR = 12


def read(paths: Sequence[Path], params: Params) -> Problem[Params]:
    if len(paths) != 1:
        raise InputError(
            f"mri takes one scan, not {len(paths)} files; for a reference, use --set prior=FILE"
        )
    problem = read_scan(paths[0], params)
    if isinstance(checked := checked_voxels(problem), slice):
        return problem
    note = f"a benchmark checks {len(checked):,} of the voxels: both ends and a seeded sample"
    return dataclasses.replace(problem, notes=(*problem.notes, note))


def work(problem: Problem[Params]) -> Work:
    """Of the sums. The solver runs on the host, and is the same for all."""
    voxels = sum(buffer.shape[0] for buffer in problem.outputs.values())
    pairs = len(problem.inputs["k"]) * voxels
    return Work(
        sum(a.nbytes for name, a in problem.inputs.items() if name != "links") + 8 * voxels,
        _FLOPS_PER_PAIR * pairs,
        reduction_bytes=problem.download_bytes,
        uses_per_byte=voxels,
        item_name="sample-voxel pairs",
        items_per_step=pairs,
    )


def shrink(problem: Problem[Params], fraction: float) -> Problem[Params]:
    """Evenly spaced samples at every voxel, and as few of the solver's iterations."""
    inputs, stride = problem.inputs, round(1 / fraction)
    kept = {name: inputs[name][::stride] for name in ROWS.names if name in inputs}
    iterations = max(1, round(problem.params.iterations * fraction))
    return dataclasses.replace(
        problem,
        inputs={**inputs, **kept},
        params=structs.replace(problem.params, iterations=iterations),
        shape=problem.shape.replace(f"{len(inputs['k']):,} samples", f"{len(kept['k']):,} samples"),
    )


def perturb(problem: Problem[Params], rng: np.random.Generator) -> Problem[Params]:
    """The trajectory is mirrored, and each φ and d is turned and made a little smaller.

    That changes both sums, and keeps the density of the samples, which conditions the solve.
    """
    inputs = {**problem.inputs, "k": -problem.inputs["k"]}
    for name in [name for name in ("phi", "data") if name in inputs]:
        count = len(inputs[name])
        sizes = np.abs(as_complex(inputs[name])) if inputs[name].any() else np.ones(count)
        turns = np.exp(2j * np.pi * rng.random(count))
        inputs[name] = as_pairs(sizes * rng.uniform(0.7, 0.9, count) * turns)
    return dataclasses.replace(problem, inputs=narrowed(inputs))


def answer(problem: Problem[Params], outputs: Arrays) -> dict[str, Any]:
    def norm(name: str) -> float | None:
        return float(np.linalg.norm(as_complex(outputs[name]))) if name in outputs else None

    if "fhd" not in outputs:
        return {"q_norm": norm("q"), "fhd_norm": None, "image_norm": None, "iterations": 0}
    return {
        "fhd_norm": norm("fhd"),
        "image_norm": norm("image"),
        "iterations": int(outputs.get("iterations", 0)),
        "residual": float(outputs["residual"]) if "residual" in outputs else None,
    }


def write(problem: Problem[Params], outputs: Arrays, path: Path) -> None:
    """The image, or else the one sum: complex as .npy, and its magnitude as a picture or .csv."""
    name = next(name for name in ("image", "fhd", "q") if name in outputs)
    shape = [len(axis) for axis in problem.context["axes"].get("fhd", ())]
    values, suffix = as_complex(outputs[name]).astype(np.complex64), path.suffix.lower()
    values = values.reshape(shape or -1)
    if suffix == ".npy":
        write_array(path, values)
    elif suffix == ".csv" and values.ndim < 3:
        write_array(path, np.abs(values) if shape else outputs[name])
    elif is_image(path) and shape:
        middle = np.abs(values[len(values) // 2] if values.ndim == 3 else values)
        write_image(path, 255 * middle / (middle.max() or 1))
    else:
        choices = {0: ".npy or .csv", 2: "a picture, .npy or .csv", 3: ".npy or a picture"}
        raise InputError(f"{path}: for this result, write {choices[len(shape)]}")
