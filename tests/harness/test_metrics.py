"""Rates, and the flags on those that should be impossible."""

import pytest

from crosskernel.harness.measuring.metrics import with_rates
from crosskernel.record.anonymity import without_folders
from crosskernel.record.schema import CaseInfo, Ceilings, Processor, Row, Timing

SECOND = Timing(1, 1, 1, (1,))
CEILINGS = Ceilings(copy_bytes_per_s=1000, flops_per_s=1000)
GPU = Processor(name="", cores=1, memory_bytes=1, cache_bytes=100, ceilings=CEILINGS)


def rated(steps, bytes_per_step, flops_per_step, tensor_cores=False, download_bytes=0, on="gpu"):
    row = Row(
        **dict.fromkeys(("workload", "case", "backend", "variant"), ""),
        **{"level": "tuned", "outcome": "ok", "device": on, "compute": SECOND, "kernel_s": 0.5},
    )
    case = CaseInfo(
        **dict.fromkeys(("workload", "name", "about", "shape", "input_sha256", "step_name"), ""),
        **{"params": {}, "load_s": None, "upload_bytes": 0, "steps": steps},
        download_bytes=download_bytes,
        bytes_per_step=bytes_per_step,
        flops_per_step=flops_per_step,
    )
    return with_rates(row, case, GPU, tensor_cores)


def test_shares_are_of_kernel_time():
    row = rated(2, 200, 50)
    assert (row.copy_share, row.fma_share, row.warnings) == (0.8, 0.2, ())


def test_a_rate_above_its_ceiling_is_flagged():
    assert "120%" in rated(2, 300, 0).warnings[0]
    assert "400%" in rated(2, 0, 1000).warnings[0]


def test_only_a_row_that_writes_little_may_somewhat_beat_a_copy():
    reads, copies = rated(2, 270, 0), rated(2, 270, 0, download_bytes=135)
    assert (reads.warnings, "writes little" in reads.notes[0]) == ((), True)
    assert "108%" in copies.warnings[0]


def test_a_cpu_row_may_beat_a_copy_by_the_lines_that_it_need_not_read():
    assert rated(2, 350, 0, download_bytes=175, on="cpu").warnings == ()
    assert "160%" in rated(2, 400, 0, on="cpu").warnings[0]


def test_unless_the_cache_or_tensor_cores_explain_it():
    cached, tensor = rated(20, 100, 0), rated(2, 0, 1000, tensor_cores=True)
    assert cached.warnings == tensor.warnings == ()
    assert "cache" in cached.notes[0]
    assert "tensor cores" in tensor.notes[0]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('File "/srv/user/code/cuda.py", line 3', 'File "cuda.py", line 3'),
        (r"cannot open C:\Users\user\points.csv: denied", "cannot open points.csv: denied"),
        ("kmeans/workload.py line 3, at 2 GB/s", "kmeans/workload.py line 3, at 2 GB/s"),
    ],
)
def test_messages_lose_their_folders(text, kept):
    assert without_folders(text) == kept
