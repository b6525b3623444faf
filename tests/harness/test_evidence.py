"""What a GPU row says of its heaviest kernel: resources, occupancy and counters."""

import shutil
from types import SimpleNamespace

import pytest
from report.records import gpu
from running import PLANTED, crosskernel, csv_rows
from support import needs_gpu

from crosskernel.devices.gpu import find_gpu
from crosskernel.devices.occupancy import Multiprocessor
from crosskernel.harness.fresh import counters
from crosskernel.harness.measuring import profiling
from crosskernel.record.schema import Counters, Kernel
from crosskernel.system.errors import Unavailable

H100 = Multiprocessor(2048, 32, 65536, 228 << 10, 1024)
T4 = Multiprocessor(1024, 16, 65536, 64 << 10, 0)


@pytest.mark.parametrize(
    ("card", "threads", "registers", "shared_bytes", "warps"),
    [
        (H100, 256, 32, 0, 64),
        (H100, 256, 33, 0, 48),  # Registers come in eights, so 33 cost 40.
        (H100, 32, 16, 0, 32),  # Too many blocks.
        (H100, 96, 168, 0, 12),
        (H100, 128, 32, 114 << 10, 4),  # Two would fit, but for the driver's share.
        (H100, 33, 32, 0, 64),
        (T4, 256, 64, 0, 32),
        (T4, 256, 32, 32 << 10, 16),
    ],
)
def test_occupancy_is_set_by_the_scarcest_resource(card, threads, registers, shared_bytes, warps):
    assert card.occupancy(threads, registers, shared_bytes) == 32 * warps / card.threads


def launch(name, start_us, busy_us, registers=32):
    facts = {"registers per thread": registers, "shared memory": 512, "block": [16, 8, 2]}
    return profiling.Activity(name, "kernel", start_us, busy_us, facts)


@pytest.mark.parametrize(
    "name", ["step", "step_c80_0_kernel_2_range_for", "void (anonymous namespace)::step<a::b>(int)"]
)
def test_the_heaviest_kernel_is_the_one_with_most_time_in_all(monkeypatch, name):
    monkeypatch.setattr(profiling, "find_gpu", lambda: SimpleNamespace(multiprocessor=H100))
    activities = [
        launch(name, 3, 3, registers=64),
        profiling.Activity("Memset (Device)", "gpu_memset", 0, 1),
        launch("prepare", 1, 4),
        launch(name, 2, 2),
    ]
    assert profiling.heaviest_kernel(activities, 16) == Kernel(
        name="step",
        share=pytest.approx(0.5),
        launch=2,
        threads=256,
        registers=64,
        shared_bytes=512,
        occupancy=0.5,
        local_bytes=16,
    )


def ncu_output(*values):
    names = counters.THROUGHPUT, counters.SECTORS, counters.REQUESTS, counters.CONFLICTS
    lines = (f'"0","{name}","{value}"' for name, value in zip(names, values, strict=True))
    return "\n".join(["==PROF== Connected", '"ID","Metric Name","Metric Value"', *lines])


def test_counters_are_read_from_ncus_table():
    assert counters.read_counters(ncu_output("2,500,000.5", "4,096", "128", "1,984")) == Counters(
        memory_bytes_per_s=2_500_000.5, sectors_per_request=32, bank_conflicts=1984
    )
    assert counters.read_counters(ncu_output(1, 0, 0, 0)).sectors_per_request is None


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM - No permission", "^ERR_NVGPUCTRPERM"),
        (ncu_output("n/a", 1, 1, 1), "for this card"),
    ],
)
def test_missing_counters_have_a_cause(log, cause):
    with pytest.raises(Unavailable, match=cause):
        counters.read_counters(log)


def test_without_ncu_a_row_keeps_its_figures_and_says_why(monkeypatch):
    monkeypatch.setenv("PATH", "")
    kernel = Kernel(
        name="k", share=1, launch=0, threads=32, registers=8, shared_bytes=0, occupancy=0.5
    )
    row = counters.with_counters(gpu("cuda/tuned", 2, 1, kernel=kernel), None, None, None)
    assert row.kernel == kernel
    assert row.warnings == ("it has no counters: Nsight Compute's ncu is not on PATH",)


GREEDY = {
    "cuda_greedy.cu": """
extern "C" __global__ void greedy(const float* x, float* y, int count, int zero) {
  __shared__ float tile[256 * 32];
  float kept[64];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < 64 + zero; ++j) kept[(i + j) % 64] = i < count ? (j + 2) * x[i] : 0;
  tile[32 * threadIdx.x] = kept[(i + zero) % 64];  // All lanes in one bank.
  __syncthreads();
  if (i < count) y[i] = tile[32 * threadIdx.x + zero];
}""",
    "cuda_greedy.py": """
from crosskernel import kit
kernels = kit.Kernels(__file__)
def run(job):
    x = job.arrays.x
    kernels.greedy[kit.blocks(x.size, 256), 256](x, job.arrays.y, x.size, 0)
""",
    "triton_greedy.py": """
import triton
import triton.language as tl
@triton.jit
def greedy(x, y, count):
    at = tl.program_id(0) * 8192 + tl.arange(0, 8192)
    values = tl.load(x + at, mask=at < count, other=0.0)
    tl.store(y + at, tl.where(tl.max(values) < 1e9, 2 * values, 0), mask=at < count)
def run(job):
    count = job.arrays.x.numel()
    greedy[(triton.cdiv(count, 8192),)](job.arrays.x, job.arrays.y, count, num_warps=1)
""",
    "taichi_greedy.py": """
import taichi as ti
@ti.kernel
def greedy(x: ti.types.ndarray(ndim=2), y: ti.types.ndarray(ndim=2), zero: ti.i32):
    for i, j in x:
        kept = ti.Vector.zero(ti.f32, 32)
        for k in range(zero + 32):
            kept[(k + j) % 32] = (k + 2) * x[i, j]
        y[i, j] = kept[(zero + j) % 32]
def run(job):
    greedy(job.arrays.x, job.arrays.y, 0)
""",
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = shutil.copytree(PLANTED.with_name("doubled"), tmp_path_factory.mktemp("e") / "doubled")
    for name, text in GREEDY.items():
        (folder / name).write_text(text)
    asked = "--backend=cuda,triton,taichi", "--variant=simple,greedy", "--size=small", "--counters"
    result = crosskernel("run", folder, *asked, f"--report-dir={folder}/run")
    assert result.returncode == 0, result.stdout + result.stderr
    return {f"{row['backend']}_{row['variant']}": row for row in csv_rows(folder / "run")}


@needs_gpu
def test_rows_show_what_their_kernels_take(rows):
    for backend in ("cuda", "triton", "taichi"):
        plain, greedy = rows[f"{backend}_simple"], rows[f"{backend}_greedy"]
        assert greedy["kernel"] == "greedy"
        assert int(plain["local_bytes"]) == 0 < int(greedy["local_bytes"]), backend
    assert int(rows["triton_simple"]["registers"]) < int(rows["triton_greedy"]["registers"])
    assert (rows["cuda_greedy"]["shared_bytes"], rows["cuda_simple"]["occupancy"]) == (
        "32768",
        "1.0",
    )
    if shutil.which("ncu") and "ERR_NVGPUCTRPERM" not in rows["cuda_simple"]["warnings"]:
        assert all(float(row["memory_bytes_per_s"]) > 0 for row in rows.values())
        assert float(rows["cuda_simple"]["sectors_per_request"]) == pytest.approx(4, abs=0.01)
        assert int(rows["cuda_greedy"]["bank_conflicts"]) > 31 * 259 * 1001 // 32


@needs_gpu
def test_occupancy_agrees_with_the_drivers():
    cupy = pytest.importorskip("cupy")
    card = find_gpu().multiprocessor
    kernel = cupy.RawKernel(GREEDY["cuda_greedy.cu"].replace("256 * 32", "32"), "greedy")
    for threads in (32, 96, 160, 256, 1024):
        for extra_bytes in (0, 7000, 40000):
            blocks = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                kernel.kernel.ptr, threads, extra_bytes
            )
            shared_bytes = kernel.shared_size_bytes + extra_bytes
            found = card.occupancy(threads, kernel.num_regs, shared_bytes)
            assert found == blocks * threads / card.threads
