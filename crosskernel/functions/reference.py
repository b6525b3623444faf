"""What the user's `inputs` and `reference` define: each point's Problem, and its right answer."""

import random
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..devices.gpu import find_gpu
from ..harness.measuring.fingerprint import fingerprint
from ..harness.measuring.guards import is_poison, poison_for
from ..model.backend import Device
from ..model.checks.blocks import copy_as
from ..model.dtypes import is_float, name_of
from ..model.problem import Arrays, Buffer, Problem, format_shape
from ..system.errors import InputError, Unavailable
from .allocations import Allocations
from .arguments import Dense, Signature, results_of, supported_type, take_apart
from .arrays import Kind, copy_with_taichi, is_on_gpu, kind_of, lies_in, to_host
from .call import invoke
from .devices import open_device
from .interpreter import interpreting
from .source import Source
from .widening import in_float64

Point = Mapping[str, Any]
_SEEDS = 2**31


@dataclass
class Reference:
    function: Callable[..., Any]
    kind: Kind
    inputs: Callable[..., Any]
    backward: bool
    threads: int
    source: Source
    _own: list[tuple[Problem[Any], Arrays]] = field(default_factory=list)  # The latest two.

    @cached_property
    def device(self) -> Device:
        try:
            return open_device(self.kind, self.threads)
        except Unavailable as missing:
            raise InputError(f"the reference cannot run: {missing}") from None

    def maker(self, point: Point) -> Callable[..., Problem[Any]]:
        """A Case's `make`. Its first call fixes the shapes, which a second input must share."""
        first: list[tuple[int, str, Signature, Signature, dict[str, Buffer]]] = []

        def make(params: Any, rng: np.random.Generator) -> Problem[Any]:
            seed = int(rng.integers(_SEEDS))
            is_first = not first or seed == first[0][0]
            made, inputs = make_inputs(self.inputs, point, seed, self.function, is_first)
            if not first:
                with blamed("the reference", point):
                    first.append((seed, fingerprint(inputs), made, *self._study(made, inputs)))
            first_seed, first_print, first_made, signature, outputs = first[0]

            def original() -> dict[str, np.ndarray]:
                return make_inputs(self.inputs, point, first_seed, self.function)[1]

            def fits(inputs: Arrays) -> bool:
                """A result's shape may depend on the values, as that of `x[x > 0]` does."""
                with blamed("the reference", point):
                    found = results_of(self._run(first_made, inputs, "float16")[0])
                shapes = {name: tuple(getattr(array, "shape", ())) for name, array in found}
                return all(outputs[n].shape == shapes[n] for n in shapes.keys() & outputs.keys())

            if not _same_layout(made, first_made):
                inputs = _with_first_sparse(made, first_made, inputs, original())
            if not is_first:
                has_own_seed = fingerprint(inputs) == first_print
                if has_own_seed or not fits(inputs):
                    same = inputs if has_own_seed else original()
                    inputs = {name: _rescaled(array) for name, array in same.items()}
                    inputs = inputs if fits(inputs) else same
            for name in signature.upstream.values():
                one = signature.arrays[name]
                inputs[name] = np.asarray(rng.standard_normal(one.shape, "f4")).astype(one.dtype)
            # An argument from `empty` is only written, so there is nothing of it to upload.
            blank = [name for name in signature.writable if _is_blank(inputs[name])]
            inputs = {name: array for name, array in inputs.items() if name not in blank}
            shape = ", ".join(
                f"{one.name} {format_shape(one.shape) or 'scalar'} {one.dtype}"
                for one in made.arrays.values()
            )
            notes = ("Its arrays were made on the GPU, so no time includes a transfer.",)
            context = {"signature": signature, "point": point, "blank": blank}
            return Problem(inputs, outputs, spelt(point), shape, notes * made.resident, context)

        return make

    def oracle(self, problem: Problem[Any]) -> Arrays:
        """The reference on float64 copies of the inputs, or else on the widest that it takes."""
        answer = self._widest_answer(problem)
        _require_telling(problem, answer)
        return answer

    def own_answer(self, problem: Problem[Any]) -> Arrays:
        """The reference on the inputs as they are, in the types that it gives."""
        for known, answer in self._own:
            if known is problem:
                return answer
        answer = self._narrow_answer(problem, widened=False)
        self._own = [*self._own[-1:], (problem, answer)]
        return answer

    def _widest_answer(self, problem: Problem[Any]) -> Arrays:
        # A kernel would read wider arrays as if they had its own type.
        for least in () if self.source.library else ("float64", "float32"):
            with suppress(Exception):
                found = self._outputs(problem, least, widened=True)
                if all(found[name].shape == one.shape for name, one in problem.outputs.items()):
                    return found
        return self._narrow_answer(problem, widened=True)

    def _narrow_answer(self, problem: Problem[Any], widened: bool) -> Arrays:
        with blamed("the reference", problem.context["point"]):
            return self._outputs(problem, "float16", widened)

    def _outputs(self, problem: Problem[Any], least: str, widened: bool) -> dict[str, np.ndarray]:
        signature: Signature = problem.context["signature"]
        inputs = dict(problem.inputs)
        for name in problem.context["blank"]:
            buffer = signature.writable[name]
            inputs[name] = np.full(buffer.shape, poison_for(buffer.dtype), buffer.dtype)
        own = {one.dtype for one in signature.arrays.values()}
        with ExitStack() as stack:
            if least == "float64" and self.kind == "torch" and "float64" not in own:
                stack.enter_context(in_float64())
            if least == "float64" and self.kind == "jax":
                stack.enter_context(sys.modules["jax"].enable_x64(True))
            result, storage, _ = self._run(signature, inputs, least)
        named = zip(signature.results, results_of(result), strict=bool(any(signature.results)))
        found = {name: array for name, (_, array) in named if name}
        found |= {name: storage[name] for name in signature.changed}
        return {name: self._copy(array, widened) for name, array in found.items()}

    def _copy(self, array: Any, widened: bool) -> np.ndarray:
        """Always a copy, since the reference may return a buffer that its next call overwrites."""
        host = self._download(array)
        dtype = np.float64 if widened and is_float(host.dtype) else host.dtype
        return host if is_on_gpu(array) and host.dtype == dtype else copy_as(host, dtype)

    def _download(self, array: Any) -> np.ndarray:
        """`to_host`, but a GPU's tensor comes by the staged path, which uses several threads."""
        staged = self.kind == kind_of(array) == "torch" and "staged" in self.device.paths()
        if not (staged and array.is_cuda and array.is_floating_point() and not array.is_neg()):
            return to_host(array)
        host = np.empty(tuple(array.shape), name_of(array.dtype))
        return self.device.transfers("staged").download(array.detach(), host)

    def _run(
        self, signature: Signature, inputs: Arrays, least: str
    ) -> tuple[Any, Mapping[str, Any], Mapping[str, Any]]:
        """One call, on copies whose floats are no narrower than `least`.

        Returns its result, those copies, and the arguments that were made of them.
        """
        path, storage = self.device.transfers("native"), {}
        for name, array in inputs.items():
            dtype = _at_least(signature.arrays[name].dtype, least)
            if self.device.mode != "gpu":
                storage[name] = copy_as(array, dtype)
                continue
            storage[name] = path.allocate(Buffer(array.shape, dtype))
            storage[name][...] = path.upload(array)  # It is widened on the GPU, which is quicker.
        self.device.synchronise()
        bound = signature.bind(storage, self.kind)
        with interpreting(), ExitStack() as stack:
            if self.source.compiled:  # Only its own row is worth compiling for.
                stack.enter_context(sys.modules["torch"].compiler.set_stance("force_eager"))
            result = invoke(self.function, bound, self.kind)
        self.device.synchronise()
        if self.kind == "taichi":
            for name, one in signature.arrays.items():
                copy = path.allocate(Buffer(one.shape, storage[name].dtype))
                copy_with_taichi(bound.arrays[name], copy)
                one.view(storage[name])[...] = copy
        return result, storage, bound.arrays

    def _study(self, made: Signature, inputs: Arrays) -> tuple[Signature, dict[str, Buffer]]:
        """Call the reference as it is, to see what it returns and which arguments it changes."""
        result, storage, arguments = self._run(made, inputs, "float16")
        changed = {
            name: Buffer.like(array)
            for name, array in inputs.items()
            if fingerprint({name: self._download(storage[name])}) != fingerprint({name: array})
        }
        names: list[str | None] = []
        outputs, views = dict(changed), set()
        for name, array in results_of(result):
            is_argument = any(array is arguments[one] for one in changed)
            names.append(None if is_argument else name)
            if not is_argument:
                array = array if kind_of(array) else np.asarray(array)
                dtype = supported_type(f"the reference's {name}", array)
                outputs[name] = Buffer(tuple(array.shape), dtype)
                if any(lies_in(array, one) for one in storage.values()):
                    views.add(name)
        if not outputs:
            raise InputError("the reference returns no array and changes no argument")
        blank = (name for name in inputs if name not in changed and _is_blank(inputs[name]))
        scratch = {name: Buffer.like(inputs[name]) for name in blank}
        signature = replace(
            made, changed=changed, scratch=scratch, results=tuple(names), views=frozenset(views)
        )
        return _with_backward(signature, outputs) if self.backward else (signature, outputs)


def make_inputs(
    inputs: Callable[..., Any],
    point: Point,
    seed: int,
    reference: Callable[..., Any],
    truth: bool = True,
) -> tuple[Signature, dict[str, np.ndarray]]:
    """`truth` is what Booleans from `empty` hold."""
    with blamed("`inputs`", point), _seeded(seed), Allocations(truth=truth).watched():
        made = inputs(**point)
        made = tuple(made) if isinstance(made, Iterator) else made
    return take_apart(made, reference)


def spelt(point: Point) -> dict[str, Any]:
    """A point's values as a record holds them."""

    def plain(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, bool | int | float | str):
            return value
        with suppress(TypeError, ValueError):
            if name_of(value) != "object":
                return name_of(value)
        return getattr(value, "__name__", None) or str(value)

    return {key: plain(value) for key, value in point.items()}


def name_for(point: Point) -> str:
    return ",".join(f"{key}={value}" for key, value in spelt(point).items()) or "default"


def _with_backward(
    signature: Signature, outputs: dict[str, Buffer]
) -> tuple[Signature, dict[str, Buffer]]:
    """Each float result gets a random upstream gradient, and each gradient is one more result."""
    floats = [one for one in signature.arrays.values() if is_float(one.dtype)]
    floats = [one for one in floats if one.name not in signature.scratch]
    wanted = [one for one in floats if one.requires_grad] or floats
    arrays, upstream = dict(signature.arrays), {}
    for place, name in enumerate(signature.results):
        if name and is_float(outputs[name].dtype):
            seed = upstream[place] = f"the gradient of {name}"
            arrays[seed] = Dense(seed, outputs[name].shape, outputs[name].dtype)
    if signature.changed or not (wanted and upstream):
        raise InputError("backward=True needs float arguments and results, and no changed argument")
    gradients = {f"{one.name}.grad": Buffer(one.shape, one.dtype) for one in wanted}
    signature = replace(
        signature,
        arrays=arrays,
        results=(*signature.results, *gradients),
        differentiated=tuple(one.name for one in wanted),
        upstream=upstream,
    )
    return signature, outputs | gradients


def _same_layout(one: Signature, other: Signature) -> bool:
    """Shapes, strides and plain values. Values that cannot be compared may differ."""
    with suppress(Exception):
        return bool(one == other) or repr(one.arguments) == repr(other.arguments)
    return False


def _with_first_sparse(
    made: Signature, first: Signature, inputs: Arrays, original: Arrays
) -> dict[str, np.ndarray]:
    """A second input, where another seed changed more than values.

    If it changed only how many entries a sparse matrix has, that matrix stays. Otherwise
    everything does, since the arguments may depend on each other. What stays is rescaled.
    """

    def values(signature: Signature) -> list[Any]:
        given = signature.arguments
        return list(given.values() if isinstance(given, dict) else given)

    kept = []
    for new, old in zip(values(made), values(first), strict=False):
        if repr(new) != repr(old):
            if not hasattr(old, "parts") or new.shape != old.shape:
                return dict(original)
            kept += [part.name for part in old.parts]
    return {name: _rescaled(a) if name in kept else inputs[name] for name, a in original.items()}


def _is_blank(array: np.ndarray) -> bool:
    """Whether it came from `empty`. Booleans cannot say, since a mask may well be all true."""
    if array.dtype == bool or not array.size:
        return False
    return bool(is_poison(array.flat[:1]).all() and is_poison(array).all())


def _rescaled(array: np.ndarray) -> np.ndarray:
    """Other values with the same signs, order and symmetry. Whole numbers may be masks or codes."""
    if not is_float(array.dtype) or (array == np.rint(array)).all():
        return array
    return np.asarray(array * 0.75).astype(array.dtype)


def _at_least(dtype: str, least: str) -> str:
    if dtype == "complex64" and least == "float64":
        return "complex128"
    narrower = is_float(dtype) and np.dtype(dtype).itemsize < np.dtype(least).itemsize
    return least if narrower else dtype


def _require_telling(problem: Problem[Any], answer: Arrays) -> None:
    """Almost any function turns zeros into zeros, and NaN into NaN."""
    arrays = [array for array in answer.values() if array.size]
    if not arrays or problem.context["signature"].changed:  # It may be meant to fill an argument.
        return
    if any(np.isfinite(first := array.flat[0]) and first for array in arrays):
        return  # As nearly always, without a pass over the results.
    if not any(np.isfinite(array).any() for array in arrays):
        cause = "every result of the reference is NaN or infinite"
    elif not any(array.any() for array in (*arrays, *problem.inputs.values())):
        cause = "the inputs and the reference's results are all zeros"
    else:
        return
    raise InputError(
        f"at {name_for(problem.context['point'])}, {cause}, so a wrong function would pass; "
        "let `inputs` give random values in the range that the functions are meant for"
    )


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of the libraries in use, and put them back afterwards."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            gpus = [torch.cuda.current_device()] if torch.cuda.is_available() else []
            stack.enter_context(torch.random.fork_rng(gpus))
            for generator in (
                torch.default_generator,
                *(torch.cuda.default_generators[g] for g in gpus),
            ):
                generator.manual_seed(seed)
        if (cupy := sys.modules.get("cupy")) and find_gpu():
            with suppress(ImportError, RuntimeError):  # Without cuRAND, it has no generator.
                stack.callback(cupy.random.set_random_state, cupy.random.get_random_state())
                cupy.random.set_random_state(cupy.random.RandomState(seed))
        yield


@contextmanager
def blamed(who: str, point: Point) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = "".join(traceback.format_exception_only(error)).strip()
        raise InputError(f"{who} fails at {name_for(point)}: {cause}") from error
