"""y = x. Its variants sleep for known times, so that sweeps and searches have known answers."""

import msgspec
import numpy as np

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "Paced", "map", "Exact."
SIZES = {"tiny": {"rows": 8}, "small": {"rows": 4096}, "full": {"rows": 4096}}


class Params(msgspec.Struct, frozen=True):
    mood: str = "calm"


def ones(params, rng, rows):
    if rows < 4:
        raise kit.InputError("too few rows")
    if params.mood == "impatient":
        raise KeyboardInterrupt
    return kit.Problem(
        {"x": np.ones(rows, np.float32)}, {"y": kit.Buffer((rows,))}, params, f"{rows} values"
    )


CASES = (kit.Case("ones", "All ones", ones, SIZES),)


def oracle(problem):
    return {"y": problem.inputs["x"]}


def check(problem, outputs, expected):
    return kit.exact("y", outputs["y"], expected["y"])


def work(problem):
    return kit.Work(8 * len(problem.inputs["x"]), 0)
