"""A small matrix product, whose cases have types of their own."""

import msgspec
import numpy as np

from crosskernel import kit

TITLE, PATTERN, EQUALITY = "Typed", "product", "Within the type's tolerance."
DTYPES = ("float32", "float16", "bfloat16")


class Params(msgspec.Struct, frozen=True):
    pass


def normal(params, rng, side, dtype):
    a, b = rng.standard_normal((2, side, side)).astype(dtype)
    return kit.Problem({"a": a, "b": b}, {"c": kit.Buffer.like(a)}, params, f"{side}×{side}")


SIZES = {size: {"side": 32} for size in ("tiny", "small", "full")}
CASES = (
    kit.Case("single", "In the first of DTYPES", normal, SIZES),
    kit.Case("half", "In a type of its own", normal, SIZES, dtype=np.float16),
)


def oracle(problem):
    a, b = (problem.inputs[name].astype(np.float64) for name in "ab")
    return {"c": a @ b}


def check(problem, outputs, expected):
    return kit.close("c", outputs["c"], expected["c"], kit.tolerance_for(problem.dtype))


def work(problem):
    a = problem.inputs["a"]
    return kit.Work(3 * a.nbytes, 2 * len(a) ** 3)
