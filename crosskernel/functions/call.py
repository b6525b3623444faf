"""The timed call of a function, which takes arguments and allocates its own results."""

import numbers
import re
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..harness.measuring.call import Call
from ..harness.measuring.guards import Banded, poison_for
from ..harness.workers.worker import Failure
from ..model.dtypes import BFLOAT16, is_float, name_of
from ..model.problem import Buffer
from ..system.errors import Unavailable
from .allocations import Allocations, is_users
from .arguments import Bound, Signature, results_of
from .arrays import Kind, copy_with_taichi, is_on_gpu, kind_of, lies_in, to_host
from .gradients import with_gradients
from .interpreter import interpreting

_KEY = re.compile(r"\[(?!\d+\])[^]]*\]")  # In a result's name: "[mean]", and not "[0]".
_SPARE_BYTES = 256 << 20  # For a function's arrays with bands, beyond twice the problem's size.


class FunctionCall(Call):
    metered = False

    def __init__(
        self, function: Callable[..., Any], kind: Kind, compiled: bool, *args: Any, **of_job: Any
    ) -> None:
        """`compiled` says that it calls torch.compile's code, which a watch would recompile."""
        super().__init__(*args, **of_job)
        self.function, self.kind, self.compiled = function, kind, compiled
        self.signature: Signature = self.problem.context["signature"]
        self.resident = self.signature.resident and self.on_gpu
        # The function changes working copies, so that every call starts from the same values.
        self.buffers = {_working(name): b for name, b in self.signature.writable.items()}
        self.bound: Bound | None = None
        self.result: Any = None
        self.allocations = Allocations()

    def set_up(self) -> None:
        super().set_up()
        # Otherwise it makes general code for a second shape, and after eight gives up compiling.
        if self.compiled:
            sys.modules["torch"].compiler.reset()

    def bands(self) -> dict[str, Banded]:
        return super().bands() | self.allocations.bands

    def upload(self) -> None:
        super().upload()
        self._bind()

    def compute(self) -> None:
        try:
            if self.checking or self.interpreted:
                self._invoke_watched()
            else:
                self._invoke()
        except Unavailable:
            raise
        except Exception as error:
            raise _failure(error) from error

    def _invoke_watched(self) -> None:
        room_bytes = 2 * (self.problem.upload_bytes + self.problem.download_bytes) + _SPARE_BYTES
        # Either Boolean is a likely answer, so they take turns as the poison.
        self.allocations = Allocations(room_bytes, not self.allocations.truth)
        with (
            interpreting(partial(setattr, self, "interpreted", True)),
            nullcontext() if self.compiled else self.allocations.watched(self.kind == "numpy"),
        ):
            self.device.synchronise()
            start = time.perf_counter()
            self._invoke()
            self.device.synchronise()
            self.first_compute_s = self.first_compute_s or time.perf_counter() - start

    def download(self) -> None:
        self._collect(self.result, self.bound, self.arrays)

    def set_outputs_aside(self) -> Callable[[], None]:
        download = partial(self._collect, self.result, self.bound, dict(self.arrays))
        self.arrays |= {name: self.path.allocate(b) for name, b in self.buffers.items()}
        return download

    def free(self) -> None:
        super().free()
        self.result = None
        self.allocations.bands.clear()
        if self.on_gpu:
            self.bound = None

    def whole(self, free: bool = True) -> None:
        """On the host, `poison` has made the arguments ready, so that is no part of the time."""
        if self.on_gpu:
            super().whole(free)
            return
        self.compute()
        self.download()
        if free:
            self.free()

    def poison(self, other: bool = False, host_too: bool = True) -> None:
        self.result = None
        super().poison(other, host_too)
        if not self.on_gpu:
            self.upload()
        elif not host_too:  # The inputs stay on the GPU between these rounds.
            self._bind()
        # Timed rounds allocate unwatched. The allocator will hand them these blocks, just freed.
        blocks = [(self.path.allocate(b), b) for b in self.problem.outputs.values()]
        for block, buffer in blocks:
            self.path.fill(block, poison_for(buffer.dtype, other))
        self.device.synchronise()

    def _bind(self) -> None:
        storage = dict(self.arrays)
        for name in self.signature.writable:
            storage[name] = self.arrays[_working(name)]
            if name in self.inputs:  # Otherwise it was made by `empty`, and is only written.
                storage[name][...] = self.arrays[name]
        if self.kind in ("jax", "taichi"):
            self.device.synchronise()  # They have streams of their own.
        self.bound = self.signature.bind(storage, self.kind)

    def _invoke(self) -> None:
        assert self.bound is not None
        self.result = invoke(self.function, self.bound, self.kind)

    def _collect(self, result: Any, bound: Bound | None, arrays: Mapping[str, Any]) -> None:
        assert bound is not None
        found = {name: arrays[_working(name)] for name in self.signature.writable}
        if self.kind == "taichi":  # It worked on copies.
            for name in self.signature.arrays if self.checking else found:
                view = self.signature.arrays[name].view(found.get(name, arrays.get(name)))
                copy = self.path.allocate(Buffer(tuple(view.shape), view.dtype))
                copy_with_taichi(bound.arrays[name], copy)
                view[...] = copy
        results = named_results(self.signature, result)
        if self.checking:
            self._note_views(results, arrays)
        found |= results
        self.outputs = {name: self._fetch(found[name], h) for name, h in self.destinations.items()}

    def _note_views(self, results: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        """`x.T` has a transpose's values, but moves nothing and so would win."""
        for name in results.keys() - self.signature.views:
            for source in self.inputs.keys() - set(self.signature.upstream.values()):
                if lies_in(results[name], arrays[source]):
                    self.fault = f"{name} is a view of the input {source}, where a copy is expected"

    def _fetch(self, array: Any, host: np.ndarray) -> np.ndarray:
        """By the row's transfer path, if it is the array that was expected."""
        kind = kind_of(array)
        if kind is None:  # Python's numbers have no width of their own.
            if isinstance(array, np.floating) and host.dtype == np.float64:
                array = float(array)
            exact = isinstance(array, np.generic | numbers.Integral) or host.dtype.kind in "biu"
            lossless = not isinstance(array, np.generic) and host.dtype.type(array) == array
            return np.asarray(array, host.dtype if lossless or not exact else None)
        if not (host.shape or array.shape) and host.dtype == np.float64 and is_float(array.dtype):
            return to_host(array).astype(np.float64)  # The reference may have called `item`.
        bits = kind == "taichi" and host.dtype == BFLOAT16 and name_of(array.dtype) == "int16"
        alike = tuple(array.shape) == host.shape and (bits or name_of(array.dtype) == host.dtype)
        if not (self.on_gpu and alike and (kind == "taichi" or is_on_gpu(array))):
            return to_host(array).view(BFLOAT16) if bits else to_host(array)
        if (kind == "cupy") != (self.kind == "cupy"):
            return to_host(array)
        if kind == "taichi":
            copy_with_taichi(array, array := self.path.allocate(Buffer.like(host)))
        elif kind == "jax":
            import torch

            array = torch.from_dlpack(array)
        elif kind == "cupy" and not array.flags.c_contiguous:
            array = array.copy("C")
            self.device.synchronise()
        elif kind == "torch":  # The staged path copies raw memory, without a view's signs.
            array = array.detach().resolve_conj().resolve_neg()
        return self.path.download(array, host)


def invoke(function: Callable[..., Any], bound: Bound, kind: Kind) -> Any:
    """Call it, and wait for the libraries that queue their work where the device cannot see it."""
    result = with_gradients(function, bound) if bound.upstream else bound.call(function)
    if kind == "jax":
        import jax

        jax.block_until_ready(result)
    elif kind == "taichi":
        import taichi

        taichi.sync()
    return result


def named_results(signature: Signature, result: Any) -> dict[str, Any]:
    """A function need not return the changed arguments, though the reference does."""
    given = dict(results_of(result))
    arrays = list(given.values())
    names = signature.results
    if not any(names):
        return {}
    if len(arrays) != len(names):
        names = tuple(filter(None, names))
    if len(arrays) != len(names):
        raise TypeError(f"it returned {len(arrays)} arrays, and the reference {len(names)}")
    # Arrays are matched by place, which for a dictionary means nothing unless its keys are alike.
    for own, wanted in zip(given, () if signature.upstream else names, strict=False):
        if wanted and _KEY.findall(own) != _KEY.findall(wanted):
            raise TypeError(f"it returned {own}, where the reference returns {wanted}")
    return {name: array for name, array in zip(names, arrays, strict=True) if name}


def _failure(error: Exception) -> Failure:
    """With the last line of the user's own code that it passed."""
    cause = f"{type(error).__name__}: {error}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if is_users(frame):
            cause = f"{Path(frame.f_code.co_filename).name} line {line}: {cause}"
            break
    return Failure(cause, "".join(traceback.format_exception(error)))


def _working(name: str) -> str:
    return f"the argument {name}"
