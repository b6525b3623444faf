"""A case that is being run: its problem, its parts, and the judging of outputs against them."""

import hashlib
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from ..core.checks import failed
from ..core.errors import InputError
from ..core.modules import blaming
from ..core.problem import Arrays, Case, Problem, Work
from ..core.record import CaseInfo, Check, Exhibit
from ..core.workload import DEFINITION, Workload
from . import pickles
from .anonymity import without_folder
from .fingerprint import Fingerprint
from .options import Options


@dataclass
class Part:
    """What `shrink` made of the problem, or the whole of it."""

    problem: Problem[Any]
    fraction: float  # Of the work, which may differ from what was asked.
    expected: Arrays | None = None
    verdicts: dict[Fingerprint, Check] = field(default_factory=dict)


class Subject:
    def __init__(
        self,
        workload: Workload,
        case: Case | None,
        name: str,
        options: Options,
        pictures: bool = True,
    ) -> None:
        self.workload, self.case, self.name = workload, case, name
        start = time.perf_counter()
        if case:
            self.problem = workload.make(case, options.size, options.settings)
        else:
            settings = {**workload.benchmark_settings, **options.settings}
            self.problem = workload.read(options.inputs, settings)
        self.load_s = None if case else time.perf_counter() - start
        self.work: Work = self._ask("work", self.problem)
        self.parts = {1.0: Part(self.problem, 1.0)}
        self.exhibits: tuple[Exhibit, ...] | None = None if pictures else ()  # None: to be drawn.
        self._temporary = tempfile.TemporaryDirectory(prefix="crosskernel-")

    @cached_property
    def pickled(self) -> Path:
        """Written once, for all the workers."""
        path = Path(self._temporary.name) / "problem"
        pickles.save(self.problem, path)
        return path

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for name, array in self.problem.inputs.items():
            digest.update(f"{name}{array.shape}{array.dtype}".encode())
            digest.update(array.data)
        return digest.hexdigest()

    def part(self, asked: float) -> Part:
        if not self.workload.defines("shrink"):
            return self.parts[1.0]
        if asked not in self.parts:
            problem = self._ask("shrink", self.problem, asked)
            work = self._ask("work", problem)
            fraction = _amount(work) / _amount(self.work)
            self.parts[asked] = Part(problem, fraction) if fraction < 1 else self.parts[1.0]
        return self.parts[asked]

    def judge(
        self,
        part: Part,
        seen: Fingerprint,
        fetch: Callable[[], Arrays],
        say: Callable[[str], None],
    ) -> Check:
        """Outputs that were judged before are neither fetched nor checked again."""
        if seen not in part.verdicts:
            if part.expected is None:
                if self.work.steps * self.work.flops_per_step * part.fraction > 1e11:
                    say("working out the float64 reference")
                part.expected = self._ask("oracle", part.problem)
            outputs = fetch()
            check = _misshapen(part.problem, outputs) or self._ask(
                "check", part.problem, outputs, part.expected
            )
            part.verdicts[seen] = check = _plain(check)
            if check.passed and part.fraction == 1 and self.exhibits is None:
                drawn = self.workload.defines("exhibits")
                self.exhibits = tuple(self._ask("exhibits", self.problem, outputs)) if drawn else ()
        return part.verdicts[seen]

    def info(self) -> CaseInfo:
        params = msgspec.to_builtins(self.problem.params)
        return CaseInfo(
            workload=self.workload.name,
            name=self.name,
            about=self.case.about if self.case else "Your own input",
            shape=self.problem.shape,
            params={key: without_folder(value) for key, value in params.items()},
            input_sha256=self.sha256,
            load_s=self.load_s,
            upload_bytes=self.problem.upload_bytes,
            download_bytes=self.problem.download_bytes,
            steps=self.work.steps,
            step_name=self.work.step_name,
            bytes_per_step=self.work.bytes_per_step,
            flops_per_step=0 if self.work.integer else self.work.flops_per_step,
            reduction_bytes=self.work.reduction_bytes,
            uses_per_byte=float(self.work.uses_per_byte),
            item_name=self.work.item_name,
            items_per_step=self.work.items_per_step,
            notes=self.problem.notes,
            exhibits=self.exhibits or (),
        )

    def close(self) -> None:
        self._temporary.cleanup()

    def _ask(self, function: str, *args: Any) -> Any:
        with blaming(self.workload.folder):
            result = self.workload.require(function)(*args)
        if result is None:
            raise InputError(f'{self.workload.folder / DEFINITION}: "{function}" returns nothing')
        return result


def _amount(work: Work) -> int:
    return max(1, work.steps * (work.flops_per_step or work.bytes_per_step))


def _misshapen(problem: Problem[Any], outputs: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        got = outputs[name]
        if (got.shape, got.dtype.name) != (buffer.shape, buffer.dtype):
            detail = f"{name} is {got.dtype}{got.shape}, expected {buffer.dtype}{buffer.shape}"
            return failed("shape and type", detail)
    return None


def _plain(check: Check) -> Check:
    """NumPy's scalars do not serialise."""
    error = None if check.error is None else float(check.error)
    return Check(
        bool(check.passed),
        check.measure,
        error,
        float(check.limit),
        int(check.mismatches),
        check.detail,
    )
