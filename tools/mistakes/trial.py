"""One run of a program, right or edited, in a process of its own; and what came of it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosskernel.record.anonymity import without_folders
from crosskernel.record.mistakes import Outcome

from . import watch
from .models import HERE, Checker, Edits, Model, WithoutGpu, sources

# Small whole numbers, whose totals are exact in float32 whatever the order of the additions.
MATRIX = np.random.default_rng(0).integers(1, 10, (2000, 500)).astype(np.float64)
PERCENT = 100.0  # As the programs spell it.
CHECKER_STATUS = 86  # What `models.toml` has the sanitizers exit with.
_CACHES = ("CUPY_CACHE_DIR", "TRITON_CACHE_DIR", "TI_OFFLINE_CACHE_FILE_PATH", "CUDA_CACHE_PATH")
_NOT_DEFAULT = ("TI_", "OMP_", "TRITON_INTERPRET", "TRITON_DEBUG", "CUDA_LAUNCH_BLOCKING")
# A C compiler's first error, the address sanitizer's summary, or compute-sanitizer's first report.
_DIAGNOSIS = re.compile(
    r"(?:: (?=error: )|^SUMMARY: |^=+ (?=Invalid))(.+?)(?: \(\S+\+0x\w+\).*)?$", re.MULTILINE
)


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    message: str
    wall_s: float
    output: str


@dataclass(frozen=True)
class Program:
    name: str
    model: Model
    without_gpu: WithoutGpu | None  # How it is adapted, if it wants a GPU and there is none.
    folder: Path  # Where the right program is run, and leaves its compilers' caches.

    @property
    def compile_only(self) -> str:
        return self.without_gpu.compile_only if self.without_gpu else ""

    def run_right(self, percent: float = PERCENT) -> Trial:
        """Another `percent` changes the compiled code, and shows in the answer that it did."""
        self.folder.mkdir(exist_ok=True)
        np.save(self.folder / "matrix.npy", MATRIX)
        return self._run(self.folder, ((str(PERCENT), str(percent)),), None, percent, None)

    def run_edited(self, edits: Edits, usual: str | None, checker: Checker | None = None) -> Trial:
        """In a copy of the folder. Any output beyond `usual` is a warning, unless that is None."""
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as copy:
            shutil.copytree(self.folder, copy, dirs_exist_ok=True)
            return self._run(Path(copy), edits, usual, PERCENT, checker)

    def _run(
        self, folder: Path, edits: Edits, usual: str | None, percent: float, checker: Checker | None
    ) -> Trial:
        checker = checker or Checker("")
        edits += checker.edits + (self.without_gpu.edits if self.without_gpu else ())
        for name, text in sources(self.name, edits).items():
            (folder / name).write_text(text, "utf-8")
        for name in ("percent.npy", watch.RAISED):
            (folder / name).unlink(missing_ok=True)
        command = [sys.executable, watch.__file__, f"with_{self.name}.py", self.compile_only]
        started = time.perf_counter()
        ended = subprocess.run(
            [*checker.command, *filter(None, command)],
            cwd=folder,
            env=_environment(folder) | checker.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )
        wall_s = time.perf_counter() - started
        outcome, message = self._ending(folder, ended.returncode, ended.stdout) or (None, "")
        if outcome is None and usual is not None and (news := _news(ended.stdout, usual)):
            outcome, message = "warning", news
        if self.compile_only and outcome in (None, "warning"):
            outcome, message = "not run", ""
        outcome = outcome or _answer(folder, percent)
        return Trial(outcome, without_folders(message), wall_s, ended.stdout)

    def _ending(self, folder: Path, status: int, output: str) -> tuple[Outcome, str] | None:
        """How it failed, if it did."""
        if status == CHECKER_STATUS:
            return "run time", _diagnosis(output)
        if (folder / watch.RAISED).exists():
            raised = json.loads((folder / watch.RAISED).read_text())
            text = f"{output}\n{raised['text']}"
            if self.model.compile_error in raised["classes"]:
                return "compiler", _diagnosis(text)
            return "run time", f"{raised['classes'][0]}: {_first_line(raised['text'])}"
        if status:
            how = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            return "crash", how
        return None


def _environment(folder: Path) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_DEFAULT)}
    path = os.pathsep.join(filter(None, [str(HERE.parents[1]), kept.get("PYTHONPATH")]))
    own = {"PYTHONPATH": path, "LC_ALL": "C", "TI_SKIP_VERSION_CHECK": "ON"}  # Or it calls home.
    return kept | own | {name: str(folder / name) for name in _CACHES}


def _answer(folder: Path, percent: float) -> Outcome:
    found, expected = np.load(folder / "percent.npy"), percent * MATRIX / MATRIX.sum(axis=0)
    # One lost addition changes a total by 1e-4 of itself, or more.
    right = found.shape == expected.shape and np.allclose(found, expected, rtol=1e-5, atol=0)
    return "right answer" if right else "wrong answer"


def _diagnosis(text: str) -> str:
    """Triton's and Taichi's compilers quote the source first, and give the cause last."""
    found = _DIAGNOSIS.search(text)
    return found[1] if found else text.strip().rpartition("\n")[2]


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def _news(output: str, usual: str) -> str:
    """The first line that the right program did not print, times and other numbers aside."""
    known = {re.sub(r"\d+", "", line) for line in ["", *usual.splitlines()]}
    return next((line for line in output.splitlines() if re.sub(r"\d+", "", line) not in known), "")
