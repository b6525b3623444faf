"""Every implementation of backprop, over shapes and settings."""

import dataclasses

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import assert_right, implementations, needs_gpu, on_every_implementation

from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import InputError

BACKPROP = find_workload("backprop")
NUMPY = [one for one in implementations("backprop") if one.backend == "numpy"]
OPENMP = {one.variant: one for one in implementations("backprop") if one.backend == "openmp"}
TUNABLE = [one for one in implementations("backprop") if one.tunable]


def problem_of(inputs, hidden, rows, scale=1, **params):
    """Each row has a target of its own, so that taking another's shows.

    `scale` grows the inputs and shrinks w1, so that a small rate still moves it beyond rounding.
    """
    extents = {"inputs": inputs, "hidden": hidden, "rows": rows}
    problem = BACKPROP.make(BACKPROP.cases["rodinia"], "tiny", extents | params)
    targets = np.random.default_rng(rows).choice([0.05, 0.95], rows).astype(np.float32)
    scaled = {"rows": problem.inputs["rows"] * scale, "start1": problem.inputs["start1"] / scale}
    return dataclasses.replace(problem, inputs={**problem.inputs, **scaled, "targets": targets})


def checkable(problem):
    """The oracle refuses a problem whose weights barely move."""
    try:
        BACKPROP.oracle(problem)
    except InputError:
        return False
    return True


def problems(most_inputs):
    return st.builds(
        problem_of,
        inputs=st.integers(1, most_inputs),
        hidden=st.integers(1, 40),
        rows=st.integers(1, 3),
        epochs=st.integers(1, 2),
        rate=st.floats(0.02, 0.3),
        momentum=st.floats(0, 0.9),
        seed=st.integers(0, 99),
    ).filter(checkable)


@on_every_implementation("backprop")
@pytest.mark.parametrize(
    ("inputs", "hidden", "rows", "params"),
    [
        pytest.param(1, 1, 1, {}, id="one-of-each"),
        pytest.param(2053, 1, 2, {"momentum": 0}, id="one-unit"),
        pytest.param(1, 16, 1, {"epochs": 4}, id="one-input-and-one-row"),
        pytest.param(255, 16, 3, {}, id="whole-tiles"),
        pytest.param(256, 16, 3, {"momentum": 0.9}, id="one-over-a-tile"),
        pytest.param(37, 6, 3, {"epochs": 2}, id="units-in-pairs"),
        pytest.param(13, 263, 2, {"rate": 0.03, "scale": 10}, id="more-units-than-threads"),
    ],
)
def test_edge_shapes(compute, implementation, inputs, hidden, rows, params):
    problem = problem_of(inputs, hidden, rows, **params)
    assert_right(BACKPROP, problem, compute(BACKPROP, implementation, problem))


@on_every_implementation("backprop")
@settings(max_examples=3, phases=[Phase.generate])  # Each costs a compilation.
@given(problem=problems(300))
def test_any_shape(compute, implementation, problem):
    assert_right(BACKPROP, problem, compute(BACKPROP, implementation, problem))


@pytest.mark.parametrize("implementation", NUMPY, ids=lambda one: one.name)
@settings(max_examples=40)
@given(problem=problems(3000), block=st.sampled_from([7, 512, 4096]))
def test_any_share_of_blocks_among_threads(compute, implementation, problem, block):
    outputs = compute(BACKPROP, implementation, problem, tuning={"block": block})
    assert_right(BACKPROP, problem, outputs)


@pytest.mark.parametrize(("inputs", "rows"), [(2, 1), (23, 2), (100, 4)])
def test_openmp_threads_with_several_blocks_or_one_row(compute, inputs, rows):
    problem, tuning = problem_of(inputs, 19, rows), {"block": 7, "share": 1}
    assert_right(BACKPROP, problem, compute(BACKPROP, OPENMP["tuned"], problem, tuning=tuning))


@pytest.mark.parametrize("variant", OPENMP)
def test_openmp_with_more_units_than_one_reduction_takes(compute, variant):
    problem = problem_of(5, 9_001, 3, rate=1e-3, scale=1e3)
    assert_right(BACKPROP, problem, compute(BACKPROP, OPENMP[variant], problem))


@pytest.mark.parametrize("implementation", TUNABLE, ids=lambda one: one.name)
@pytest.mark.parametrize("choose", [min, max])
def test_the_extremes_of_tuning(compute, implementation, choose):
    tuning = {name: choose(values) for name, values in implementation.tunable.items()}
    problem = problem_of(1031, 12, 3)
    assert_right(BACKPROP, problem, compute(BACKPROP, implementation, problem, tuning=tuning))


@on_every_implementation("backprop")
def test_saturated_units_stay_finite_and_still(compute, implementation):
    problem = problem_of(1, 16, 1, epochs=4)
    problem = dataclasses.replace(problem, inputs={**problem.inputs, "rows": np.float32([[1e12]])})
    answer = BACKPROP.answer(problem, compute(BACKPROP, implementation, problem))
    assert answer["weight_change"] < 1e-12
    assert 0 < answer["last_output"] < 1


@needs_gpu
@on_every_implementation("backprop")
@pytest.mark.parametrize(
    ("inputs", "hidden", "rows", "params"),
    [
        pytest.param(100_003, 16, 20, {"epochs": 15, "rate": 0.001}, id="many-blocks-many-steps"),
        pytest.param(1_000_003, 16, 4, {}, id="larger-than-the-cache"),
        pytest.param(3, 150_001, 3, {"rate": 1e-4, "scale": 1e3}, id="too-many-blocks-to-wait"),
    ],
)
def test_blocks_agree_on_each_step(compute, implementation, inputs, hidden, rows, params):
    problem = problem_of(inputs, hidden, rows, **params)
    assert_right(BACKPROP, problem, compute(BACKPROP, implementation, problem))


def test_torch_trains_the_same_network(compute):
    problem = problem_of(37, 6, 3, epochs=2)
    assert_right(BACKPROP, problem, compute(BACKPROP, BACKPROP.peers()[0], problem))
