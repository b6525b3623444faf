"""Parametrising tests over a workload's implementations."""

import pytest

from crosskernel.backends import find_backends
from crosskernel.backends.gpu import find_gpu
from crosskernel.core.catalogue import find_workload

needs_gpu = pytest.mark.skipif(find_gpu() is None, reason="needs an NVIDIA GPU")


def implementations(name):
    """One for each source file."""
    found = find_workload(name).implementations(find_backends())
    return [one for one in found if one.path.stem.endswith(one.variant)]


def on_every_implementation(name):
    """Gives the test an argument `implementation`."""
    return pytest.mark.parametrize(
        "implementation", implementations(name), ids=lambda one: one.path.stem
    )


def assert_right(workload, problem, outputs):
    check = workload.module.check(problem, outputs, workload.module.oracle(problem))
    assert check.passed, check.detail
