from importlib.util import find_spec

import numpy as np
import pytest
from support import implementations, needs_gpu

from crosskernel.harness.workers.messages import Target
from crosskernel.harness.workers.pool import Pool
from crosskernel.model.catalogue import find_workload

SIMPLE = [one for one in implementations("kmeans") if one.variant == "simple"]


@needs_gpu
@pytest.mark.parametrize("implementation", SIMPLE, ids=lambda one: one.backend)
def test_every_path_carries_the_same_data_both_ways(compute, implementation):
    """Points and labels are both large enough to be staged, in pieces with a ragged end."""
    workload = find_workload("kmeans")
    settings = {"rows": 4_300_003, "iterations": 1, "k": 3}
    problem = workload.make(workload.cases["plane"], "full", settings)
    native, *others = (
        compute(workload, implementation, problem, memory=memory)
        for memory in ("native", "staged", "pinned")
    )
    assert workload.check(problem, native, workload.oracle(problem)).passed
    for outputs in others:
        assert np.array_equal(outputs["labels"], native["labels"])


@pytest.mark.skipif(find_spec("taichi") is None, reason="Taichi is not installed")
def test_the_environment_cannot_move_taichi_to_another_device(pool, monkeypatch):
    meant = pool.worker(Target("taichi")).opened().mode
    monkeypatch.setenv("TI_ARCH", "x64" if meant == "gpu" else "no such arch")
    with Pool() as other:
        assert other.worker(Target("taichi")).opened().mode == meant
