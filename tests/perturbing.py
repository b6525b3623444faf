"""What every workload's `perturb` must give."""

import numpy as np
from support import definition_of


def assert_perturbs(workload, problem, outputs_of):
    """`outputs_of(problem)` gives right outputs. The first answer must fail on the second input."""
    module, before = definition_of(workload), {name: a.copy() for name, a in problem.inputs.items()}
    second = module.perturb(problem, np.random.default_rng(1))
    assert (second.params, second.outputs) == (problem.params, problem.outputs)
    assert second.inputs.keys() == before.keys()
    for name, array in before.items():
        np.testing.assert_array_equal(problem.inputs[name], array)
        assert (second.inputs[name].shape, second.inputs[name].dtype) == (array.shape, array.dtype)
    expected = module.oracle(second)
    assert module.check(second, outputs_of(second), expected).passed
    assert not module.check(second, outputs_of(problem), expected).passed
    return second
