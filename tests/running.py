"""Running the product as a user does: in a process of its own."""

import csv
import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLANTED = ROOT / "tests" / "harness" / "planted" / "scaled"


def _python(*args, cwd):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=environment | {"PYTHONUTF8": "1", "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )


def crosskernel(*args, cwd=ROOT):
    return _python("-m", "crosskernel", *args, cwd=cwd)


def torchrun(ranks, *args, cwd):
    start = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        start.append(f"--master-port={free.getsockname()[1]}")
    return _python(*start, "-m", "crosskernel", *args, cwd=cwd)


def benchmark(*args, target=PLANTED / "bench_scaled.py", cwd=ROOT):
    return _python(
        "-m", "pytest", "-p", "no:cacheprovider", "--benchmark-only", target, *args, cwd=cwd
    )


def csv_rows(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_refused(result, *words):
    assert result.returncode == 2, result.stdout + result.stderr
    text = result.stdout + result.stderr
    assert "Traceback" not in text
    for word in words:
        assert word in text
