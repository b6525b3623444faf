"""Each transfer path's ceiling is measured on that path, and the CPU's by its fastest probe."""

from types import SimpleNamespace

import numpy as np
import pytest

from crosskernel.devices.host import InPlace
from crosskernel.harness.measuring import ceilings
from crosskernel.harness.planning.probe_machine import _or_compiled
from crosskernel.harness.workers.messages import Target
from crosskernel.harness.workers.pool import Pool
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.problem import Buffer
from crosskernel.record.schema import Ceilings
from crosskernel.system.errors import Unavailable

UPLOAD_S = {"native": 8.0, "staged": 4.0, "pinned": 2.0}


def measured_with(paths, monkeypatch):
    """On a made-up GPU, whose clock reads what the last upload cost."""
    spent = []

    def transfers(memory):
        path = InPlace()
        path.upload = lambda host: spent.append(UPLOAD_S[memory]) or host
        return path

    def clock(action):
        spent[:] = [1.0]
        action()
        return spent[-1]

    monkeypatch.setattr(ceilings, "COPIED", Buffer((4,)))
    monkeypatch.setattr(ceilings, "clock", clock)
    monkeypatch.setattr(ceilings, "profile", lambda *_: None)
    device = SimpleNamespace(
        mode="gpu",
        hardware=SimpleNamespace(cache_bytes=0, adapter=None),
        probes=SimpleNamespace(copy=lambda *_: None, multiply_add=lambda *_: 1, method=""),
        paths=lambda: paths,
        transfers=transfers,
        synchronise=lambda: None,
    )
    return ceilings.measure_ceilings(device)


@pytest.mark.parametrize(
    ("paths", "rates"), [(tuple(UPLOAD_S), (16 / 2, 16 / 4)), (("native",), (None, None))]
)
def test_upload_rates(paths, rates, monkeypatch):
    found = measured_with(paths, monkeypatch)
    assert (found.upload_bytes_per_s, found.staged_bytes_per_s) == rates


@pytest.fixture
def openmp():
    try:
        return find_backends()["openmp"].open(2)
    except Unavailable as missing:
        pytest.skip(missing.reason)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_openmps_probe_does_the_operations_that_it_counts(openmp, dtype):
    """From ones, each multiply-add of two operations adds a half."""
    source, target = np.ones(1 << 16, dtype), np.zeros(1 << 16, dtype)
    operations = openmp.probes.multiply_add(source, target)
    assert 4 * target.sum(dtype=np.float64) == pytest.approx(operations, rel=1e-4)


@pytest.mark.parametrize(("blas_per_s", "wins"), [(1.0, True), (1e30, False)])
def test_the_cpus_ceiling_is_the_higher_of_blas_and_openmp(openmp, blas_per_s, wins):
    pool = Pool(2, False, 60)
    try:
        pool.worker(Target("openmp")).opened()
        found = _or_compiled(Ceilings(copy_bytes_per_s=1, flops_per_s=blas_per_s), pool)
    finally:
        pool.close()
    assert (found.flops_per_s > blas_per_s, "OpenMP" in found.method) == (wins, wins)
