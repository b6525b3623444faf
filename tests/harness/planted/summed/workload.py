"""The sum of a column. Its variants misbehave on one rank."""

import msgspec
import numpy as np

from crosskernel.io.arrays import write_array
from crosskernel.io.tables import read_table
from crosskernel.model.checks.elements import close
from crosskernel.model.problem import Buffer, Case, Problem, Rows, Work

TITLE, PATTERN, EQUALITY = "Summed", "reduction", "Within 1e-6."
ROWS = Rows("reduction", ("x",))


class Params(msgspec.Struct, frozen=True):
    pass


def problem_of(x, params):
    return Problem({"x": x}, {"total": Buffer((1,), "float64")}, params, f"{len(x)} values")


def counting(params, rng, rows):
    return problem_of(np.arange(1, rows + 1, dtype=np.float32), params)


CASES = (
    Case("counting", "1, 2, 3", counting, {s: {"rows": 7} for s in ("tiny", "small", "full")}),
)


def read(paths, params):
    return problem_of(read_table(paths[0]).values.ravel(), params)


def oracle(problem):
    return {"total": problem.inputs["x"].sum(dtype=np.float64, keepdims=True)}


def check(problem, outputs, expected):
    return close("total", outputs["total"], expected["total"], 1e-6)


def work(problem):
    return Work(4 * len(problem.inputs["x"]), len(problem.inputs["x"]))


def answer(problem, outputs):
    return {"total": float(outputs["total"][0])}


def write(problem, outputs, path):
    write_array(path, outputs["total"])
