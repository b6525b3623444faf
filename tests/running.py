"""Running the product as a user does: in a process of its own."""

import csv
import multiprocessing
import os
import runpy
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from hurry import hurried

ROOT = Path(__file__).resolve().parents[1]
PLANTED = ROOT / "tests" / "harness" / "planted" / "scaled"
RELEASE = ROOT / "tests" / "release"
TIMEOUT_S = 600
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
multiprocessing.set_forkserver_preload(["crosskernel.cli", "crosskernel.report.page", "pytest"])


def _environment():
    kept = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    return kept | {"PYTHONUTF8": "1", "GLOO_SOCKET_IFNAME": "lo"}


def _python(*args, cwd):
    return subprocess.run(
        [sys.executable, *map(str, args)],
        cwd=cwd,
        env=_environment(),
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_S,
        check=False,
    )


def _main(module, args, cwd, environment, streams):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    tempfile.tempdir = None
    for stream, path in zip((sys.stdout, sys.stderr), streams, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
        stream.reconfigure(encoding="utf-8")
    sys.argv[1:] = args
    with hurried():
        runpy.run_module(module, run_name="__main__", alter_sys=True)


def _forked(module, *args, cwd):
    """`python -m module`, forked from a process that has already paid for the imports."""
    args = list(map(str, args))
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        child = _PROCESSES.Process(target=_main, args=(module, args, cwd, _environment(), streams))
        child.start()
        child.join(TIMEOUT_S)
        child.kill()
        child.join()
        texts = (path.read_text("utf-8") for path in streams)
        return subprocess.CompletedProcess([module, *args], child.exitcode, *texts)


def crosskernel(*args, cwd=ROOT):
    return _forked("crosskernel", *args, cwd=cwd)


def torchrun(ranks, *args, cwd):
    start = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        start.append(f"--master-port={free.getsockname()[1]}")
    return _python(*start, "-m", "crosskernel", *args, cwd=cwd)


def benchmark(*args, target=PLANTED / "bench_scaled.py", cwd=ROOT):
    return _forked("pytest", "-p", "no:cacheprovider", "--benchmark-only", target, *args, cwd=cwd)


def csv_rows(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_refused(result, *words):
    assert result.returncode == 2, result.stdout + result.stderr
    text = result.stdout + result.stderr
    assert "Traceback" not in text
    for word in words:
        assert word in text
