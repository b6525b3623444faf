"""A judge of one function of one array, and functions to give it."""

from types import SimpleNamespace

import numpy as np
from scipy.special import erf, softmax

from crosskernel import kit
from crosskernel.model.checks.judge import Judge

F32 = np.float32


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, F32)


def judge_of(function, x, tolerance=1e-5, check=None, dtype="float32"):
    """A judge of y = function(x), which counts its oracle's runs."""

    def oracle(problem):
        judge.oracle_runs += 1
        return {"y": function(problem.inputs["x"].astype(np.float64))}

    def close(problem, outputs, expected):
        return kit.close("y", outputs["y"], expected["y"], tolerance)

    outputs = {"y": kit.Buffer(function(x.astype(np.float64)).shape, dtype)}
    module = SimpleNamespace(definition="mine/workload.py", oracle=oracle, check=check or close)
    judge = Judge(module, kit.Problem({"x": x}, outputs, None, "a case"))
    judge.oracle_runs = 0
    return judge


def sums(x):
    return x.sum(axis=1)


def in_order(x):
    return x.cumsum(axis=1)[:, -1]


def gelu(x):
    return x / 2 * (1 + erf(x / 2**0.5))


def row_softmax(x):
    return softmax(x, axis=1)
