"""y = 2·x on a random matrix. Its variants are cheats and overruns, among right ones."""

import numpy as np

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "Doubled", "map", "Exactly."
Params = kit.TableParams


def problem_of(x, params):
    return kit.Problem({"x": x}, {"y": kit.Buffer(x.shape)}, params, kit.format_shape(x.shape))


def normal(params, rng, rows, width):
    return problem_of(rng.standard_normal((rows, width), np.float32), params)


SHAPES = {"tiny": (13, 301), "small": (259, 1001), "full": (4099, 1001)}
SIZES = {size: {"rows": rows, "width": width} for size, (rows, width) in SHAPES.items()}
CASES = [kit.Case("normal", "Standard normal values", normal, SIZES)]


def oracle(problem):
    return {"y": 2 * problem.inputs["x"].astype(np.float64)}


def check(problem, outputs, expected):
    return kit.close("y", outputs["y"], expected["y"], 1e-6)


def work(problem):
    return kit.Work(8 * problem.inputs["x"].size, problem.inputs["x"].size)


def read(paths, params):
    return problem_of(kit.read_table(paths[0], params).values, params)


def answer(problem, outputs):
    return {"sum": float(outputs["y"].sum())}
