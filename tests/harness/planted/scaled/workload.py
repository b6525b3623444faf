"""y = x × 1e-6. Its variants are planted bugs, which the harness must catch."""

import msgspec
import numpy as np

from crosskernel.io.tables import read_table
from crosskernel.model.checks.elements import close
from crosskernel.model.problem import Buffer, Case, Problem, Work, empty

TITLE, PATTERN, EQUALITY = "Scaled", "map", "Within 1e-6 of the largest value."


class Params(msgspec.Struct, frozen=True):
    note: str = ""


def problem_of(x, params):
    return Problem({"x": x}, {"y": Buffer(x.shape)}, params, f"{x.size} values")


def repeating(params, rng, rows, columns):
    x = empty((rows, columns))
    x[...] = np.resize(np.float32([3, -1, 2]), x.shape)
    return problem_of(x, params)


SIZES = {size: {"rows": 3, "columns": 1} for size in ("tiny", "small", "full")}
CASES = (Case("three", "3, -1, 2, again and again", repeating, SIZES),)


def read(paths, params):
    return problem_of(read_table(paths[0]).values, params)


def oracle(problem):
    return {"y": problem.inputs["x"].astype(np.float64) * 1e-6}


def check(problem, outputs, expected):
    return close("y", outputs["y"], expected["y"], 1e-6)


def work(problem):
    return Work(8 * problem.inputs["x"].size, problem.inputs["x"].size)


def shrink(problem, fraction):
    x = problem.inputs["x"]
    return problem_of(x[: max(1, int(len(x) * fraction))], problem.params)
