"""A map: each row of y comes from the same row of x. To begin with, y = 1 / (1 + exp(−x))."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "NAME", "map", "Within 1e-5 of float64, element by element."
ROWS = kit.Rows("map", ("x", "y"))  # Rows are independent, so they can be streamed.
Params = kit.TableParams  # What --set may change. For more, subclass it as the stencil does.


def problem_of(x: np.ndarray, params: Params) -> kit.Problem:
    return kit.Problem({"x": x}, {"y": kit.Buffer(x.shape)}, params, kit.format_shape(x.shape))


def normal(params: Params, rng: np.random.Generator, rows: int, width: int) -> kit.Problem:
    return problem_of(rng.standard_normal((rows, width), np.float32), params)


# The tiny size is a multiple of no block, so that it finds faults at the edges.
SHAPES = {"tiny": (13, 301), "small": (1024, 1024), "full": (32768, 1024)}
SIZES = {size: {"rows": rows, "width": width} for size, (rows, width) in SHAPES.items()}
CASES = [kit.Case("normal", "Standard normal values", normal, SIZES)]


def oracle(problem: kit.Problem) -> kit.Arrays:
    """The right answer, in plain float64."""
    x = problem.inputs["x"].astype(np.float64)
    return {"y": 1 / (1 + np.exp(-x))}


def check(problem: kit.Problem, outputs: kit.Arrays, expected: kit.Arrays) -> kit.Check:
    return kit.close("y", outputs["y"], expected["y"], 1e-5)


def work(problem: kit.Problem) -> kit.Work:
    """The least bytes and operations that it takes."""
    return kit.Work(8 * problem.inputs["x"].size, 3 * problem.inputs["x"].size)


def perturb(problem: kit.Problem, rng: np.random.Generator) -> kit.Problem:
    """Another input of the same shape, on which a kernel that keeps its answer is wrong."""
    x = problem.inputs["x"]
    return problem_of(x * rng.uniform(0.5, 1, x.shape).astype(x.dtype), problem.params)


def read(paths: Sequence[Path], params: Params) -> kit.Problem:
    return problem_of(kit.read_table(paths[0], params).values, params)


def answer(problem: kit.Problem, outputs: kit.Arrays) -> dict[str, float]:
    return {"sum": float(outputs["y"].sum(dtype=np.float64))}


def write(problem: kit.Problem, outputs: kit.Arrays, path: Path) -> None:
    kit.write_array(path, outputs["y"])
