"""A five-point stencil: heat diffuses for some iterations, and borders are clamped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "NAME", "stencil", "Within 1e-5 of float64, element by element."


class Params(kit.TableParams, frozen=True, kw_only=True):
    """What --set may change."""

    iterations: Annotated[int, Meta(ge=1)] = 10
    rate: Annotated[float, Meta(ge=0, le=0.25)] = 0.2  # Above a quarter, it is unstable.


def problem_of(x: np.ndarray, params: Params) -> kit.Problem:
    return kit.Problem({"x": x}, {"y": kit.Buffer(x.shape)}, params, kit.format_shape(x.shape))


def normal(params: Params, rng: np.random.Generator, rows: int, width: int) -> kit.Problem:
    return problem_of(rng.standard_normal((rows, width), np.float32), params)


# The tiny size is a multiple of no block, so that it finds faults at the edges.
SHAPES = {"tiny": (19, 37), "small": (768, 768), "full": (4096, 4096)}
SIZES = {size: {"rows": rows, "width": width} for size, (rows, width) in SHAPES.items()}
CASES = [kit.Case("normal", "Standard normal values", normal, SIZES)]


def oracle(problem: kit.Problem) -> kit.Arrays:
    """The right answer, in plain float64."""
    y = problem.inputs["x"].astype(np.float64)
    for _ in range(problem.params.iterations):
        p = np.pad(y, 1, "edge")
        y += problem.params.rate * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * y)
    return {"y": y}


def check(problem: kit.Problem, outputs: kit.Arrays, expected: kit.Arrays) -> kit.Check:
    return kit.close("y", outputs["y"], expected["y"], 1e-5)


def work(problem: kit.Problem) -> kit.Work:
    """The least bytes and operations that one iteration takes."""
    cells = problem.inputs["x"].size
    return kit.Work(8 * cells, 7 * cells, problem.params.iterations, "iteration")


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
