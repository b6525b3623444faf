"""Backprop's cases. Inputs of both signs keep the units out of saturation, however many."""

import dataclasses

import numpy as np

from crosskernel.kit import Case, Problem, empty

from .inputs import DEFAULT_TARGET, Params, training


def uniform(params: Params, rng: np.random.Generator, inputs: int, rows: int) -> Problem[Params]:
    (own,) = rng.spawn(1)  # Otherwise the rows would repeat the stream of the starting weights.
    values = own.random(dtype=np.float32, out=empty((rows, inputs)))
    values *= 2
    values -= 1
    problem = training(values, np.full(rows, DEFAULT_TARGET), params)
    return dataclasses.replace(problem, context={"generated": True})


CASES = (
    Case(
        "rodinia",
        "Rodinia's shape: the weights fit in a GPU's cache, so launches are the limit",
        uniform,
        {
            "full": {"inputs": 65_536, "rows": 8},
            "small": {"inputs": 32_768, "rows": 8},
            "tiny": {"inputs": 101, "rows": 5},
        },
    ),
    Case(
        "large",
        "Weights many times the size of any cache, so memory is the limit",
        uniform,
        {
            "full": {"inputs": 4_194_304, "rows": 8},
            "small": {"inputs": 262_144, "rows": 8},
            "tiny": {"inputs": 1_031, "rows": 3, "hidden": 11},
        },
    ),
)
