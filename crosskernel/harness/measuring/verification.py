"""Looking at what each call left behind, in the worker and outside the timed region.

The oracle lives in the parent process, since a backend may change a worker's arithmetic. So the
worker finds what needs no oracle, and leaves each new set of outputs in a file to be judged.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from ...model.checks.elements import failed
from ...model.dtypes import as_memoryview
from ...model.problem import Arrays, Buffer
from ...record.schema import Check
from ...system.files import replacing
from ..workers import pickles
from .call import Call
from .fingerprint import fingerprint

_GLIMPSED = 1024  # Elements of each output: few enough to copy in microseconds.
_MOST_SPARE_BYTES = (
    256 << 20
)  # A download into new memory is several times slower, so some is kept.


@dataclass(frozen=True)
class Evidence:
    """What the calls left to be judged, since the last `Verifier.take`."""

    fault: Check | None = None  # The first fault that was found without the oracle.
    # The files of distinct outputs, each with the first call that gave them, counted from 1.
    outputs: dict[Path, int] = field(default_factory=dict)


class Verifier:
    def __init__(self, call: Call, folder: Path | None) -> None:
        """`folder` receives the outputs. With none, they are not kept."""
        self.call, self.folder = call, folder
        self.new_outputs = 0
        self._fault: Check | None = None
        self._outputs: dict[Path, int] = {}
        self._on_return: list[bytes] = []
        self._spare: dict[str, np.ndarray] = {}  # Host arrays that the inputs are read back into.
        self.note_inputs()

    def note_inputs(self) -> None:
        """Fingerprint the inputs, to detect a change later, and restart the count of calls."""
        self.calls = 0
        self._pristine = {name: fingerprint({name: a}) for name, a in self.call.inputs.items()}

    def glimpse(self) -> None:
        """Note what the outputs hold as the call returns, before another thread can run."""
        self._on_return = self._on_return or _glimpse(self.call.outputs)

    def after_call(self) -> None:
        """Comes straight after the download, or else `glimpse` does."""
        self._verify(self.call.outputs)

    def postponed(self) -> Callable[[], None]:
        """In place of `after_call`: copies the outputs, and returns what verifies the copies."""
        self.glimpse()
        copies = {name: array.copy("K") for name, array in self.call.outputs.items()}
        self._require_settled(self.call.outputs)
        return partial(self._verify, copies)

    def check_inputs(self) -> bool:
        """Whether they are unchanged: on the host, and on the device while it still holds them."""
        call, changed = self.call, []
        for name, host in call.inputs.items():
            copies = [host]
            if call.on_gpu and name in call.arrays:
                back = self._spare.get(name)
                back = call.path.host_array(Buffer.like(host)) if back is None else back
                if call.resident and call.problem.upload_bytes <= _MOST_SPARE_BYTES:
                    self._spare[name] = back
                copies.append(call.path.download(call.arrays[name], back))
            if any(fingerprint({name: copy}) != self._pristine[name] for copy in copies):
                changed.append(name)
        if changed:
            self._found("changed inputs", f"it changed its input {', '.join(changed)}")
        return not changed

    def take(self) -> Evidence:
        if self.call.fault:
            self._found("results", self.call.fault)
        evidence, self._fault, self._outputs = Evidence(self._fault, self._outputs), None, {}
        return evidence

    def _verify(self, outputs: Arrays) -> None:
        self._on_return = self._on_return or _glimpse(outputs)
        self.calls += 1
        if self.call.device.mode == "compiler":
            return
        self._require_settled(outputs, self._keep(outputs))
        for name, banded in self.call.bands().items():  # A chunk's buffer is "y 0" or "y 1".
            if damage := banded.damage(re.sub(r" \d+$", "", name), self.call.path):
                self._found("guard bands", damage)

    def _require_settled(self, outputs: Arrays, so_far: bool = True) -> None:
        on_return, self._on_return = self._on_return, []
        if not so_far or _glimpse(outputs) != on_return:
            self._found("unfinished work", "its outputs went on changing after it had returned")

    def _keep(self, outputs: Arrays) -> bool:
        """Save the outputs, named by their fingerprint. False if they changed meanwhile."""
        if self.folder is None:
            return True
        path = self.folder / fingerprint(outputs)
        if not path.exists():
            with replacing(path) as draft:
                pickles.save(outputs, draft)
            if fingerprint(outputs) != path.name:
                path.unlink()
                return False
            self.new_outputs += 1
        self._outputs.setdefault(path, self.calls)
        return True

    def _found(self, measure: str, detail: str) -> None:
        self._fault = self._fault or failed(measure, detail)


def _glimpse(outputs: Arrays) -> list[bytes]:
    """Evenly spaced elements, last first. A memoryview keeps the interpreter lock as it copies."""
    flat = (np.ravel(array, "K") for array in outputs.values() if not array.dtype.hasobject)
    return [as_memoryview(a)[:: -(a.size // _GLIMPSED | 1)].tobytes() for a in flat]
