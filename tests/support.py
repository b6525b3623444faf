"""Parametrising tests over a workload's implementations."""

import json

import numpy as np
import pytest

from crosskernel.devices.gpu import find_gpu
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import find_workload
from crosskernel.system.modules import import_file
from crosskernel.system.places import WORKLOADS

needs_gpu = pytest.mark.skipif(find_gpu() is None, reason="needs an NVIDIA GPU")


def implementations(name):
    return find_workload(name).implementations(find_backends())


def definition_of(workload):
    """Its workload.py, for the names that a Workload does not carry."""
    return import_file(workload.folder / "workload.py")


def module_of(implementation):
    return import_file(WORKLOADS / f"{implementation.key}.py")


def on_every_implementation(name):
    """Gives the test an argument `implementation`."""
    return pytest.mark.parametrize(
        "implementation", implementations(name), ids=lambda one: one.name
    )


def assert_right(workload, problem, outputs):
    check = workload.check(problem, outputs, workload.oracle(problem))
    assert check.passed, check.detail


def assert_answers(compute, data_dir, workload, implementation, entry):
    settings = {key: str(value) for key, value in entry["set"].items()}
    problem = workload.read([data_dir / file for file in entry["files"]], settings)
    answer = workload.answer(problem, compute(workload, implementation, problem))
    for key, expected in entry["expect"].items():
        where = f"{key} of {entry['files']} with {entry['set']}"
        if np.asarray(expected).dtype.kind == "f":
            allowed = entry["rtol"] * np.abs(expected).max()
            np.testing.assert_allclose(answer[key], expected, 0, allowed, err_msg=where)
        else:
            assert answer[key] == expected, where


def first_kernel_result(name):
    """For a process of its own: the device's mode, and what the first kernel made of a 1."""
    backend = find_backends()[name]
    device = backend.open(1)
    path = device.transfers("native")
    source, target = (path.upload(np.full(32, value, np.float32)) for value in (1, 0))
    backend.first_kernel(source, target)
    device.synchronise()
    return device.mode, float(path.download(target, np.zeros(32, np.float32))[0])


def reference_answers(data_dir):
    files = ("answers.json", "more-answers.json")
    return [entry for name in files for entry in json.loads((data_dir / name).read_text())]
