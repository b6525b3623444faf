"""Divided and older cards, with stand-ins for the driver, NVML and the libraries' GPU builds."""

import ctypes
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from uuid import UUID

import psutil
import pynvml
import pytest

from crosskernel.devices import driver, gpu, remedies, telemetry
from crosskernel.devices.gpu import CARDS, Gpu
from crosskernel.functions.devices import backend_for
from crosskernel.harness.workers.messages import Target, WorkerRequest
from crosskernel.harness.workers.runner import Runner
from crosskernel.harness.workers.worker import Failure, InProcess, Worker
from crosskernel.model.backend_catalogue import find_backends
from crosskernel.model.catalogue import find_workload
from crosskernel.system.errors import Unavailable

GIB = 1 << 30
INSTANCE = "9d1c7e52-0b3a-5f64-8c27-41e6a5d90f38"
T4 = Gpu("Tesla T4", CARDS["T4"], 15 * GIB, 13000, "0000:00:04.0", INSTANCE)
V100 = replace(T4, name="V100", hardware=replace(T4.hardware, capability=70))


@pytest.fixture
def nvml(monkeypatch):
    """An 80 GiB card, of which CUDA sees 10. Takes its MIG mode, and the memory that NVML shows."""

    class Driver:
        def __getattr__(self, name):
            return lambda *args: 0

        def cuDeviceTotalMem_v2(self, memory_bytes, device):
            memory_bytes._obj.value = 10 * GIB

        def cuDeviceGetUuid_v2(self, uuid, device):
            uuid.raw = UUID(INSTANCE).bytes

    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "CDLL", lambda name: Driver())
        found = gpu.find_gpu.__wrapped__()

    def nvml(mode, free):
        def memory(handle):
            if handle not in free:
                raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
            return SimpleNamespace(free=free[handle])

        monkeypatch.setattr(telemetry, "find_gpu", lambda: found)
        monkeypatch.setattr(telemetry, "_handle", lambda: "card")
        monkeypatch.setattr(telemetry, "_is_divided", telemetry._is_divided.__wrapped__)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetMigMode", lambda handle: [mode, mode])
        monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", memory)

    return nvml


@pytest.mark.parametrize(
    ("mode", "free", "expected"),
    [
        (1, {"card": 70 * GIB, f"MIG-{INSTANCE}": 9 * GIB}, 9 * GIB),
        (1, {"card": 70 * GIB}, 10 * GIB),
        (1, {}, 10 * GIB),
        (0, {"card": 7 * GIB}, 7 * GIB),
    ],
)
def test_free_memory_is_that_of_the_mig_instance(nvml, mode, free, expected):
    nvml(mode, free)
    assert telemetry.free_bytes() == expected


def test_a_mig_instance_is_not_charged_the_whole_boards_energy(nvml):
    nvml(1, {})
    assert telemetry.power_w(pytest.fail) is None


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
def test_under_wsl_a_worker_can_open_the_driver_by_taichis_name_for_it(tmp_path, monkeypatch):
    paths = (mapped.path for mapped in psutil.Process().memory_maps())
    (tmp_path / "libcuda.so").symlink_to(next(path for path in paths if "/libm." in path))
    monkeypatch.setattr(driver, "_WSL_LIBRARIES", tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "own"))
    worker = Worker(Target("numpy"), 1, None, cold_caches=False)
    try:
        worker.opened()
        environment = psutil.Process(worker._process.pid).environ()
    finally:
        worker.close()
    assert environment["LD_LIBRARY_PATH"].startswith(os.environ["LD_LIBRARY_PATH"])
    opens = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so').cos"]
    assert subprocess.run(opens, env=environment, check=False).returncode == 0


@pytest.mark.parametrize(
    ("target", "card", "dtype", "expected"),
    [
        (Target("triton"), "T4", "float16", False),
        (Target("triton", own_backend=backend_for("triton", "torch")), "T4", "float16", False),
        (Target("triton"), "RTX 4060", "float16", True),
        (Target("cuda"), "T4", "float16", True),
        (Target("peer", "torch"), "T4", "float16", True),
        (Target("peer", "torch"), "T4", "bfloat16", False),
        (Target("peer", "torch"), "H100", "bfloat16", True),
    ],
)
def test_tensor_cores_count_only_where_they_can_be_reached(target, card, dtype, expected):
    runner = Runner(target, 1)
    runner.device = SimpleNamespace(hardware=CARDS[card])
    runner.call = SimpleNamespace(job=SimpleNamespace(dtypes={"c": dtype}))
    assert runner._has_tensor_cores() == expected


def test_tuned_triton_embeddings_fit_a_t4_and_use_no_tensor_cores(pool):
    """The test that compiles every kernel for each card leaves out Triton on a T4."""
    pytest.importorskip("triton")
    kmeans = find_workload("kmeans")
    (tuned,) = (one for one in kmeans.implementations(["triton"]) if one.variant == "tuned")
    request = WorkerRequest.of(kmeans, kmeans.make(kmeans.cases["embeddings"], "small", {}), tuned)
    worker = pool.worker(Target("triton", compile_for=CARDS["T4"]))
    assert not worker.call(Runner.start, request).tensor_cores


@pytest.mark.parametrize("name", ["kmeans", "knn"])
def test_peers_that_multiply_in_tf32_use_no_tensor_cores_on_a_t4(name):
    claims = [peer.tensor_cores for peer in find_workload(name).peers() if peer.tensor_cores]
    for card, expected in (("T4", False), ("H100", True)):
        assert {claim(SimpleNamespace(hardware=CARDS[card])) for claim in claims} == {expected}


@pytest.mark.parametrize(
    ("statement", "raised", "words"),
    [
        ('asm("cp.async.wait_all;");', Unavailable, "needs sm_80, and the Tesla T4 is sm_75"),
        ("misspelt();", Failure, "misspelt"),
    ],
)
def test_a_kernel_for_a_newer_card_is_unavailable(monkeypatch, statement, raised, words):
    pytest.importorskip("cuda.bindings.nvrtc")
    from backends.cuda.compiler import compile_source

    monkeypatch.setattr(gpu, "find_gpu", lambda: T4)
    source = f'extern "C" __global__ void kernel() {{ {statement} }}'
    worker = InProcess(Target("numpy"), 1, None, cold_caches=False)
    with pytest.raises(raised, match=words):
        worker.call(lambda runner: compile_source(source, (), 75))
    worker.close()


def test_a_torch_built_for_newer_cards_is_unavailable(monkeypatch):
    torch = pytest.importorskip("torch")
    from crosskernel.devices.tensors import TorchGpu

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_75", "compute_120"])
    with pytest.raises(Unavailable, match="needs sm_75, and this GPU is sm_70"):
        TorchGpu(V100.hardware, 1, {})


def test_a_card_that_cuda_13_dropped_is_sent_to_cuda_12(monkeypatch):
    nvrtc = SimpleNamespace(getVersion=lambda: (13, 0))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=SimpleNamespace(nvrtc=nvrtc)))
    backend = find_backends()["cuda"]
    monkeypatch.setitem(backend.open.__globals__, "find_gpu", lambda: V100)
    monkeypatch.setattr(gpu, "find_gpu", lambda: V100)
    with pytest.raises(Unavailable, match=r"CUDA 13 needs sm_75, and the V100 is sm_70.*cuda12"):
        backend.open(1)
    assert gpu.cuda_extra() == "cuda12"


@pytest.mark.parametrize("has_torch", [True, False])
def test_the_remedy_for_cupy_leaves_an_installed_torch_alone(monkeypatch, has_torch):
    monkeypatch.setattr(remedies, "find_spec", lambda name: has_torch)
    assert ("[cuda12]" in remedies.install("cuda12")) != has_torch
