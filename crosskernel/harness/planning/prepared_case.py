"""A case that is being run: its problem, its parts, and the judging of outputs against them."""

import hashlib
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ...model.checks.elements import worst_of
from ...model.checks.judge import Judge
from ...model.dtypes import as_memoryview
from ...model.problem import Arrays, Case, Problem, Work
from ...model.workload import SEED, Shrink, Workload
from ...record.anonymity import without_folder
from ...record.schema import CaseInfo, Check, Exhibit
from ...system.errors import InputError, TooLarge
from ...system.mapped import mapped_copy, place_of
from ...system.memory import free_host_bytes, require_host_memory
from ..measuring.fingerprint import fingerprint
from ..measuring.verification import Evidence
from ..options import Options
from ..workers import pickles
from .budget import LEAST_FRACTION

_SECOND_INPUT_COPIES = 8  # Of the input's bytes: here, in the oracle's float64, and in a worker.
_PART_COPIES = 2  # Besides the one here: a worker's own, and as much again to work in.
_MAPPED_BYTES = 16 << 20


@dataclass
class Part:
    """A problem on which outputs are judged: the case, a share of it, or a second input."""

    problem: Problem[Any]
    fraction: float  # Of the work.
    asked: float  # What `shrink` was given to make it, which may differ.
    folder: Path  # Where workers leave their outputs.
    judge: Judge
    verdicts: dict[Path, Check] = field(default_factory=dict)
    judging_s: float = 0.0  # The least that judging one set of outputs has taken.

    @cached_property
    def pickled_inputs(self) -> Path:
        inputs = {
            name: mapped_copy(a, self.folder / f"input-{i}") if a.nbytes > _MAPPED_BYTES else a
            for i, (name, a) in enumerate(self.problem.inputs.items())
        }
        pickles.save(inputs, path := self.folder / "inputs")
        return path


class PreparedCase:
    def __init__(
        self,
        workload: Workload,
        case: Case | None,
        name: str,
        options: Options,
        pictures: bool = True,
    ) -> None:
        self.workload, self.case, self.name, self.options = workload, case, name, options
        start = time.perf_counter()
        if case:
            self.problem = workload.make(case, options.size, options.settings, dtype=options.dtype)
        else:
            settings = {**workload.benchmark_settings, **options.settings}
            self.problem = workload.read(options.inputs, settings, options.dtype)
        self.load_s = None if case else time.perf_counter() - start
        chosen = options.dtype or (workload.dtype_of(case) if case else None)
        self.dtype = (chosen if workload.dtypes else None) or self.problem.dtype
        self.work: Work = self.workload.work(self.problem)
        self.exhibits: tuple[Exhibit, ...] | None = None if pictures else ()  # None: to be drawn.
        self._unanswered = None if case else workload.answer
        self._temporary = tempfile.TemporaryDirectory(prefix="crosskernel-")
        self.parts = {1.0: self._part(self.problem)}
        self._too_large = set[float]()
        self._seconds: dict[float, Part | str] = {}  # By the fraction that was asked for.

    @cached_property
    def pickled(self) -> Path:
        """The file that holds the pickled problem. It is written once, for all the workers."""
        path = Path(self._temporary.name) / "problem"
        pickles.save(self.problem, path)
        return path

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for name, array in self.problem.inputs.items():
            digest.update(f"{name}{array.shape}{array.dtype}".encode())
            digest.update(as_memoryview(array))
        return digest.hexdigest()

    def part(self, asked: float) -> Part:
        if self.workload.shrink is None:
            return self.parts[1.0]
        return self.parts[self.within_memory(asked)]

    def within_memory(self, asked: float) -> float:
        """That fraction, halved until its part can be held.

        The whole may stay in its file, while a part that skips rows is a copy.
        """
        while self.workload.shrink and asked not in self.parts:
            if asked not in self._too_large:
                try:
                    self.parts[asked] = self._shrunk(self.workload.shrink, asked)
                    break
                except TooLarge:
                    if asked <= LEAST_FRACTION:
                        raise
                    self._too_large.add(asked)
            asked /= 2
        return asked

    def _shrunk(self, shrink: Shrink, asked: float) -> Part:
        problem = shrink(self.problem, asked)
        copied_bytes = _mapped_bytes(self.problem) and problem.upload_bytes - _mapped_bytes(problem)
        require_host_memory(_PART_COPIES * copied_bytes, f"a part of {problem.shape}")
        fraction = amount_of(self.workload.work(problem)) / amount_of(self.work)
        same = (part for part in self.parts.values() if part.fraction == min(fraction, 1))
        return next(same, None) or self._part(problem, fraction, asked)

    def asked_for(self, fraction: float) -> float:
        """What made the part that holds this fraction of the work."""
        return next(part.asked for part in self.parts.values() if part.fraction == fraction)

    def second(self, asked: float) -> Part | str:
        """Another input with the shapes of that part; or, in words, why there is none."""
        part = self.part(asked)
        asked = part.asked
        if asked not in self._seconds:
            if _SECOND_INPUT_COPIES * part.problem.upload_bytes > free_host_bytes():
                return "the host has too little memory for two"
            usable = (p for p in self._other_problems(asked) if _is_twin(p, part.problem))
            other = next(usable, None)
            self._seconds[asked] = (
                self._part(other, part.fraction)
                if other
                else "a kept answer would pass, until the workload's `perturb` gives one"
            )
        return self._seconds[asked]

    def judge(self, part: Part, evidence: Evidence, say: Callable[[str], None]) -> Check | None:
        """The first failed check, or the one nearest its limit. None if there are no outputs."""
        if evidence.fault:
            return evidence.fault
        checks = []
        for path, call in evidence.outputs.items():
            checks.append(check := part.verdicts.get(path) or self._judge_file(part, path, say))
            if not check.passed:
                return replace(check, detail=f"in call {call}, " * (call > 1) + check.detail)
        return worst_of(checks) if checks else None

    def _judge_file(self, part: Part, path: Path, say: Callable[[str], None]) -> Check:
        if not part.verdicts:
            if self.work.steps * self.work.flops_per_step * part.fraction > 1e11:
                say("working out the float64 reference")
            _ = part.judge.expected  # So that the oracle's time is not taken for the check's.
        start, outputs = time.perf_counter(), pickles.load(path)
        try:
            check = part.verdicts[path] = part.judge.check(outputs)
        except InputError:  # The check is too weak, perhaps because rounding decides.
            self._require_answer(part, outputs)
            raise
        part.judging_s = min(part.judging_s or math.inf, time.perf_counter() - start)
        path.write_bytes(b"")  # Its name tells workers that they need not write these again.
        if check.passed:
            self._require_answer(part, outputs)
        if check.passed and part is self.parts[1.0] and self.exhibits is None:
            draw = self.workload.exhibits
            self.exhibits = tuple(draw(self.problem, outputs)) if draw else ()
        return check

    def _require_answer(self, part: Part, outputs: Arrays) -> None:
        """As in `solve`: a workload's `answer` refuses a result that rounding has decided."""
        if self._unanswered and part is self.parts[1.0]:
            self._unanswered(self.problem, outputs)
            self._unanswered = None

    def _part(self, problem: Problem[Any], fraction: float = 1.0, asked: float = 1.0) -> Part:
        folder = Path(tempfile.mkdtemp(dir=self._temporary.name))
        return Part(problem, fraction, asked, folder, Judge(self.workload, problem))

    def _other_problems(self, asked: float) -> Iterator[Problem[Any]]:
        """Candidates for the second input: the workload's `perturb`, then another seed.

        `perturb` comes first, since a seed may change only a small part of a case.
        """
        if self.workload.perturb:
            yield self.workload.perturb(self.part(asked).problem, np.random.default_rng(SEED + 1))
        if self.case:
            other = self.workload.make(
                self.case, self.options.size, self.options.settings, SEED + 1, self.options.dtype
            )
            shrink = self.workload.shrink
            yield shrink(other, asked) if shrink and asked < 1 else other

    def info(self) -> CaseInfo:
        params = msgspec.to_builtins(self.problem.params)
        return CaseInfo(
            workload=self.workload.name,
            name=self.name,
            about=self.case.about if self.case else "Your own input",
            shape=self.problem.shape,
            dtype=self.dtype,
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


def amount_of(work: Work) -> int:
    return max(1, work.steps * (work.flops_per_step or work.bytes_per_step))


def _mapped_bytes(problem: Problem[Any]) -> int:
    return sum(array.nbytes for array in problem.inputs.values() if place_of(array))


def _is_twin(other: Problem[Any], first: Problem[Any]) -> bool:
    """Whether it differs from the first in its inputs' values, and in nothing else."""

    def outline(problem: Problem[Any]) -> object:
        inputs = {name: (array.shape, array.dtype) for name, array in problem.inputs.items()}
        return inputs, dict(problem.outputs), problem.params

    return outline(other) == outline(first) and fingerprint(other.inputs) != fingerprint(
        first.inputs
    )
