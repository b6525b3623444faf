"""Make the runs under reports/recorded/, on a machine with a GPU.

    python -m tools.record [NAME]... [--into DIR]

Without names, all but other-card/, which is for a second model of GPU. One replaces its folder only
if every row passed.
"""

import argparse
import gzip
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from crosskernel.harness.folders import CSV_NAME
from crosskernel.model.catalogue import built_in, find_workload
from crosskernel.record.store import PACKED_NAME, RECORD_NAME, load_run
from crosskernel.system.places import RECORDED

from .recorded import settings

STREAMED_INPUT = "points-16GiB.npy"
_QUICK = "--budget=0.5 --whole-baseline"
_CORES = 16  # Of the machine that the targets were set on.
_GPU = "--backend=cuda,triton,taichi"
_LEAN = "--budget=0.25 --no-energy"  # Sweeps have many rows, and show no energy.
_EVERYWHERE = f"run {' '.join(built_in())} --no-peers --once=none"
VULKAN, CPU_ONLY = "studies/taichi-vulkan", "studies/taichi-cpu"
# The rows and settings of `pytest --benchmark-only workloads/kmeans`, twice.
MAIN_JOBS = ("other-card/kmeans", "other-card/kmeans-again")
OTHER_CARD = dict.fromkeys(MAIN_JOBS, "run kmeans") | {
    f"other-card/{name}": f"run {name} --once=none {_QUICK}" for name in ("matmul", "transpose")
}
_STUDIES = {
    "transpose-tuning": f"tune transpose {_GPU} --no-store",
    "kmeans-streamed": (
        f"run kmeans --input={STREAMED_INPUT} --set=k=16 --set=iterations=2 {_GPU} "
        "--variant=tuned --no-peers --device-memory=2GiB --budget=60"
    ),
    # Tuned kernels are far quicker than their copies. These take about half as long.
    "kmeans-overlapped": (
        f"run kmeans --case=many --set=rows=32000000 --set=iterations=4 {_GPU} "
        "--variant=simple --no-peers --device-memory=320MiB --budget=60"
    ),
}


def recordings() -> dict[str, str]:
    """By folder, the arguments of `crosskernel`."""
    found = {}
    for name in built_in():
        found[name] = f"run {name} --case=all --variant=all {_QUICK}"
    for name in built_in():
        for case in chain(*find_workload(name).resembles.values()):
            found[f"studies/{name}-{case}-sizes"] = (
                f"sweep {name} --case={case} {_LEAN} --whole-baseline"
            )
    for name, case in (then["case"].split() for then in settings()["published"]):
        found[f"studies/{name}-{case}-threads"] = (
            f"sweep {name} --case={case} --over=threads=1,4,{_CORES} --variant=tuned "
            f"--backend=openmp,cuda --no-peers --no-energy {_QUICK}"
        )
    found[VULKAN] = f"{_EVERYWHERE} --backend=taichi --variant=simple --taichi-arch=vulkan {_LEAN}"
    found[CPU_ONLY] = (
        f"{_EVERYWHERE} --backend=taichi,openmp --taichi-arch=cpu --case=all --size=small"
    )
    return (
        found | OTHER_CARD | {f"studies/{name}": arguments for name, arguments in _STUDIES.items()}
    )


def record(arguments: str, folder: Path, scratch: Path) -> bool:
    if STREAMED_INPUT in arguments and not (scratch / STREAMED_INPUT).exists():
        _write_points(scratch / STREAMED_INPUT)
    draft = Path(tempfile.mkdtemp(dir=scratch))
    command = [
        sys.executable,
        "-m",
        "crosskernel",
        *shlex.split(arguments),
        f"--report-dir={draft}",
    ]
    # An empty home, so that no stored tuning shapes a published figure.
    environment = os.environ | {"CROSSKERNEL_HOME": str(scratch)}
    if subprocess.run(command, cwd=scratch, env=environment, check=False).returncode:
        return False
    keep(draft, folder)
    return True


def keep(draft: Path, folder: Path) -> None:
    """A workload's own record stays plain. The others are packed, without their pictures."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    shutil.copy(draft / CSV_NAME, folder)
    if folder.name in built_in() and folder.parent.name != "other-card":
        shutil.copy(draft / RECORD_NAME, folder)
    else:
        run = load_run(draft)
        run.cases = [msgspec.structs.replace(case, exhibits=()) for case in run.cases]
        (folder / PACKED_NAME).write_bytes(gzip.compress(msgspec.json.encode(run)))


def _write_points(path: Path, rows: int = 1 << 26, columns: int = 64, step: int = 1 << 20) -> None:
    start = np.lib.format.open_memmap(path, "w+", np.float32, (rows, columns)).offset

    def write(first: int) -> None:
        with path.open("r+b") as file:
            file.seek(start + 4 * first * columns)
            np.random.default_rng(first).random((step, columns), np.float32).tofile(file)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(0, rows, step)))


def main() -> None:
    known, parser = recordings(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--into", type=Path, default=RECORDED)
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in known]:
        parser.error(f"no recording {unknown[0]}; choose from {', '.join(known)}")
    with tempfile.TemporaryDirectory() as scratch:
        names = asked.names or [name for name in known if name not in OTHER_CARD]
        failed = [n for n in names if not record(known[n], asked.into / n, Path(scratch))]
    sys.exit(f"failed, and left as they were: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
