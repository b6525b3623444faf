"""A reduction: many rows become one. To begin with, each column's sum of squares."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "NAME", "reduction", "Within 1e-5 of float64, element by element."
ROWS = kit.Rows("reduction", ("x",))  # So x can be streamed, and spread over ranks.
Params = kit.TableParams  # What --set may change. For more, subclass it as the stencil does.


def problem_of(x: np.ndarray, params: Params) -> kit.Problem:
    sums = kit.Buffer(x.shape[1:], "float64")  # In float32, a long sum loses its small terms.
    return kit.Problem({"x": x}, {"sums": sums}, params, kit.format_shape(x.shape))


def normal(params: Params, rng: np.random.Generator, rows: int, width: int) -> kit.Problem:
    return problem_of(rng.standard_normal((rows, width), np.float32), params)


# The tiny size is a multiple of no block, so that it finds faults at the edges.
SHAPES = {"tiny": (301, 37), "small": (65536, 64), "full": (1048576, 64)}
SIZES = {size: {"rows": rows, "width": width} for size, (rows, width) in SHAPES.items()}
CASES = [kit.Case("normal", "Standard normal values", normal, SIZES)]


def oracle(problem: kit.Problem) -> kit.Arrays:
    """The right answer, in plain float64."""
    return {"sums": np.square(problem.inputs["x"], dtype=np.float64).sum(axis=0)}


def check(problem: kit.Problem, outputs: kit.Arrays, expected: kit.Arrays) -> kit.Check:
    return kit.close("sums", outputs["sums"], expected["sums"], 1e-5)


def work(problem: kit.Problem) -> kit.Work:
    """The least bytes and operations that it takes."""
    x = problem.inputs["x"]
    return kit.Work(4 * x.size, 2 * x.size, reduction_bytes=8 * x.shape[1], uses_per_byte=1)


def perturb(problem: kit.Problem, rng: np.random.Generator) -> kit.Problem:
    """Another input of the same shape, on which a kernel that keeps its answer is wrong."""
    x = problem.inputs["x"]
    return problem_of(x * rng.uniform(0.5, 1, x.shape).astype(x.dtype), problem.params)


def read(paths: Sequence[Path], params: Params) -> kit.Problem:
    return problem_of(kit.read_table(paths[0], params).values, params)


def answer(problem: kit.Problem, outputs: kit.Arrays) -> dict[str, float]:
    return {"sum": float(outputs["sums"].sum(dtype=np.float64))}


def write(problem: kit.Problem, outputs: kit.Arrays, path: Path) -> None:
    kit.write_array(path, outputs["sums"])
