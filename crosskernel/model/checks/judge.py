"""Judges outputs of one problem with its workload's oracle and check, and judges the check too."""

import copy
import itertools
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...record.schema import Check
from ...system.errors import InputError
from ..dtypes import finfo, is_float
from ..problem import Arrays, Problem
from ..workload import Workload
from .allowance import Sensitivity
from .blocks import copy_as
from .elements import Comparisons, closing_with, failed, trying_decoy
from .floors import FLOAT32_EPSILON, FLOAT64_NOISE, arithmetic_epsilon
from .sensitivity import FEWEST_TERMS, RUNS, largest, root_mean_square, sample, sensitivity, terms
from .unwritten import unwritten

_MOST_INPUT_DECOYS = 8  # Each costs a check, and many inputs may share an output's shape.
_FLOAT32_NOISE = 128 * FLOAT32_EPSILON  # Of a sensitivity: what a long float32 sum cannot resolve.

_Key = tuple[str, tuple[int, ...], bytes]


class Judge:
    def __init__(self, workload: Workload, problem: Problem[Any]) -> None:
        self.workload, self.problem = workload, problem
        self._sensitivities: dict[_Key, Sensitivity | None] = {}
        self._runs = 0  # Of the oracle, behind those sensitivities.
        self._vetted = False

    @cached_property
    def expected(self) -> Arrays:
        """The oracle's answer, computed when it is first needed."""
        return self.workload.oracle(self.problem)

    def check(self, outputs: Arrays) -> Check:
        """Raises InputError if the check would also pass a kernel that computes nothing."""
        if misshapen := _misshapen(self.problem, outputs):
            return misshapen
        expected = self.expected
        with closing_with(partial(self._probe, outputs)):
            check = self.workload.check(self.problem, outputs, expected)
        if not isinstance(check, Check):
            raise InputError(
                f'{self.workload.definition}: "check" returns {type(check).__name__}, not a '
                "kit.Check. Return what kit.close, kit.exact or kit.worst_of gives"
            )
        if check.passed and (overlooked := unwritten(self.problem, outputs, expected)):
            return overlooked
        if check.passed and not self._vetted:
            self._vetted = self._vet(outputs)
        return _plain(check)

    def _probe(
        self, outputs: Arrays, name: str, expected: np.ndarray, runs: int
    ) -> Sensitivity | None:
        """The sensitivity of an array that the workload's check handed to `close`.

        That may be an oracle's output, a slice of one, or anything computed from them. So the
        check itself is replayed on the oracle's answers to moved inputs, with `close` only noting
        its arguments. One series of runs serves all of the check's calls.
        """

        def compared(answer: Arrays) -> dict[tuple[int, str], np.ndarray]:
            noted: Comparisons = []
            with closing_with(noted):
                self.workload.check(self.problem, outputs, answer)
            return {(call, label): array for call, (label, array) in enumerate(noted)}

        def on_moved(inputs: Arrays) -> dict[tuple[int, str], np.ndarray]:
            return compared(self._oracle_on(inputs))

        key = _key(name, expected)
        namesakes = [known for other, known in self._sensitivities.items() if other[0] == name]
        if namesakes and not any(namesakes):
            return None  # It did not respond before, though it may differ with each output.
        if key not in self._sensitivities or runs > self._runs:
            inputs, self._sensitivities = self.problem.inputs, {}
            found = sensitivity(on_moved, inputs, runs)
            counts = terms(on_moved, inputs, found) if runs > RUNS else {}
            size, epsilons = root_mean_square(inputs), _epsilons(self.problem)
            for call, array in compared(self.expected).items():
                usable = call in found and found[call].shape == array.shape and found[call].any()
                count = counts.get(call, FEWEST_TERMS)
                known = Sensitivity(found[call], count, size, *epsilons) if usable else None
                self._sensitivities[_key(call[1], array)] = known
            # The check now allows more than it did when it was vetted.
            self._runs, self._vetted = runs, False
        return self._sensitivities.setdefault(key, None)

    def _oracle_on(self, inputs: Arrays) -> Arrays:
        problem = copy.copy(self.problem)  # A new Problem would narrow the inputs to float32.
        object.__setattr__(problem, "inputs", inputs)
        with closing_with(None):
            return self.workload.oracle(problem)

    def _vet(self, passing: Arrays) -> bool:
        """Try the decoys. False if one could not be told from `passing`, and so awaits another."""
        settled = True
        for words, decoy in itertools.chain(_decoys(self.problem), self._lone_decoys(passing)):
            if not decoy:  # No input has an output's shape, or the host computes every result.
                continue
            # An oracle need not name its arrays after the outputs.
            truths = {
                name: np.reshape(self.expected[name], array.shape)
                for name, array in decoy.items()
                if name in self.expected and np.size(self.expected[name]) == array.size
            }
            right = truths or {name: passing[name] for name in decoy}
            if all(_same(decoy[name], array) for name, array in right.items()):
                settled = settled and bool(truths)
            elif self._passes({**passing, **decoy}) and not self._is_noise(decoy, truths):
                raise InputError(
                    f'{self.workload.definition}: "check" is too weak: on '
                    f"{self.problem.shape} it passes {words}, which is not the right answer. "
                    "Compare every output, tighten the tolerance or scale, or choose inputs and "
                    "settings whose answer differs more from that"
                )
        return settled

    def _lone_decoys(self, passing: Arrays) -> Iterator[tuple[str, Arrays]]:
        """Zeros in one of several outputs, if the check passes half of its values too.

        A check that audits one output by another may rightly pass zeros, which make all ties.
        """
        for name in self.problem.outputs if len(self.problem.outputs) > 1 else ():
            got = passing[name]
            if np.shape(self.expected.get(name, [])) == got.shape and self._passes(
                {**passing, name: (got / 2).astype(got.dtype)}
            ):
                yield f"zeros as {name}", {name: np.zeros_like(got)}

    def _passes(self, decoy: Arrays) -> bool:
        """A decoy starts no runs of the oracle: it meets the allowance that outputs have met."""

        def measured(name: str, expected: np.ndarray, runs: int) -> Sensitivity | None:
            return self._sensitivities.get(_key(name, expected))

        token = trying_decoy.set(True)
        try:
            with closing_with(measured), np.errstate(all="ignore"):
                return bool(self.workload.check(self.problem, decoy, self.expected).passed)
        except Exception:
            return False
        finally:
            trying_decoy.reset(token)

    def _is_noise(self, decoy: Arrays, truths: Arrays) -> bool:
        """Whether the decoy differs from the answer only by being 0 where terms cancel."""
        differing = {name: a for name, a in truths.items() if not _same(decoy[name], a)}
        if not differing or any(decoy[name].any() for name in differing):
            return False

        def answers(moved: Arrays) -> Arrays:
            answer = self._oracle_on(moved)
            return {name: np.reshape(answer[name], a.shape) for name, a in differing.items()}

        found = sensitivity(answers, self.problem.inputs)
        noise = FLOAT64_NOISE * root_mean_square(self.problem.inputs)
        for name, truth in differing.items():
            response = found.get(name, 0.0)
            if not np.all(np.abs(truth) <= np.where(response, _FLOAT32_NOISE * response, noise)):
                return False
        return True


def _misshapen(problem: Problem[Any], outputs: Arrays) -> Check | None:
    for name, buffer in problem.outputs.items():
        got, dtype = outputs[name], np.dtype(buffer.dtype)
        if (got.shape, got.dtype) != (tuple(buffer.shape), dtype):
            detail = f"{name} is {got.dtype}{got.shape}, expected {dtype}{buffer.shape}"
            return failed("shape and type", detail)
    return None


def _epsilons(problem: Problem[Any]) -> tuple[float, float]:
    """Of the arithmetic that the problem calls for, and of its narrowest type."""
    dtypes = [a.dtype for a in problem.inputs.values()] + [
        b.dtype for b in problem.outputs.values()
    ]
    narrowest = max((float(finfo(dtype).eps) for dtype in dtypes if is_float(dtype)), default=0)
    return arithmetic_epsilon(dtypes), narrowest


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


def _key(name: str, array: np.ndarray) -> _Key:
    """By content, since a check makes its slices and copies anew each time."""
    return name, array.shape, sample(np.asarray(array)).tobytes()


def _decoys(problem: Problem[Any]) -> Iterator[tuple[str, Arrays]]:
    """What a kernel that computes nothing would leave in the outputs, in words and as arrays."""
    outputs, inputs = problem.outputs, problem.inputs
    yield "outputs that are all zeros", {n: np.zeros(b.shape, b.dtype) for n, b in outputs.items()}
    choices = [
        [
            (name, source)
            for source, array in inputs.items()
            if array.shape == tuple(buffer.shape)
            and np.can_cast(
                array.dtype, "f8" if is_float(buffer.dtype) else buffer.dtype, "same_kind"
            )
        ]
        for name, buffer in outputs.items()
    ]
    for pairs in itertools.islice(itertools.product(*filter(None, choices)), _MOST_INPUT_DECOYS):
        words = " and ".join(f"the untouched input {source} as {name}" for name, source in pairs)
        yield words, {name: copy_as(inputs[source], outputs[name].dtype) for name, source in pairs}


def _same(decoy: np.ndarray, truth: np.ndarray) -> bool:
    """Equal in the decoy's type, but for float64's rounding. Most decoys fail on a sample."""
    if not is_float(decoy.dtype):
        return np.array_equal(decoy, truth)

    def agree(values: np.ndarray, wanted: np.ndarray, noise: float) -> bool:
        with np.errstate(all="ignore"):
            rounded = wanted.astype(decoy.dtype).astype(np.float64)
            return np.allclose(
                values.astype(np.float64), rounded, rtol=0, atol=noise, equal_nan=True
            )

    noise = FLOAT64_NOISE * largest(sample(decoy))
    return agree(sample(decoy), sample(truth), noise) and agree(decoy, truth, noise)
