"""Calling a Taichi kernel at less cost. Importing this imports Taichi."""

from collections.abc import Callable
from operator import index
from typing import Any

import taichi as ti

_KNOWN_VERSION = (1, 7, 4)

Setter = Callable[[Any, tuple[int], Any], None]  # Of a launch, a place in it, and an argument.


class TaichiLauncher:
    """Goes above `@ti.kernel`, on a kernel of scalar arrays, numbers, vectors and templates.

    Taichi's own call inspects each argument twice, in Python, which takes longer than a small
    kernel runs. This leaves the first call with each set of templates and array types to Taichi,
    and then fills in the launch itself. That is no public interface, so under another version of
    Taichi, and for arrays that it does not know, every call is Taichi's own.
    """

    def __new__(cls, kernel: Any) -> Any:
        return super().__new__(cls) if tuple(ti.__version__) == _KNOWN_VERSION else kernel

    def __init__(self, kernel: Any) -> None:
        self.kernel, self.primal = kernel, kernel._primal
        if self.primal.return_type is not None:
            raise TypeError(f"{kernel.__name__}: a TaichiLauncher cannot return a value")
        kinds = [argument.annotation for argument in self.primal.arguments]
        self.templates = self.primal.template_slot_locations
        self.arrays = [i for i, kind in enumerate(kinds) if isinstance(kind, ti.types.ndarray)]
        self.passed: list[tuple[int, tuple[int], Setter]] = []
        for place, i in enumerate(i for i in range(len(kinds)) if i not in self.templates):
            if (setter := _setter(kinds[i])) is None:
                raise TypeError(f"{kernel.__name__}: a TaichiLauncher cannot pass argument {i + 1}")
            self.passed.append((i, (place,), setter))
        self.forms, self.compiled = None, dict[Any, Any]()

    def __call__(self, *arguments: Any) -> None:
        if self.forms is not self.primal.compiled_kernels:  # `ti.init` has discarded them.
            self.forms, self.compiled = self.primal.compiled_kernels, {}
        key, program = self._key(arguments), ti.lang.impl.get_runtime().prog
        if found := self.compiled.get(key):
            form, code = found
            launch = form.make_launch_context()
            for i, place, setter in self.passed:
                setter(launch, place, arguments[i])
            program.launch_kernel(code, launch)
            return
        self.kernel(*arguments)
        if key is not None:
            form = self.primal.compiled_kernels[self.primal.ensure_compiled(*arguments)]
            code = program.compile_kernel(program.config(), program.get_device_caps(), form)
            self.compiled[key] = form, code

    def _key(self, arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
        """What selects the compiled kernel, or None if Taichi must make this call itself."""
        if len(arguments) != len(self.primal.arguments):
            return None
        key = [arguments[i] for i in self.templates]
        for i in self.arrays:
            array = arguments[i]
            if type(array) is ti.ScalarNdarray:
                key += array.dtype, len(array.shape)
            elif hasattr(array, "data_ptr") and array.is_contiguous():
                key += array.dtype, array.ndim
            else:
                return None
        return tuple(key)


def _setter(kind: Any) -> Setter | None:
    primitives = ti.types.primitive_types
    if isinstance(kind, ti.types.ndarray):
        of_scalars = kind.dtype is None or id(kind.dtype) in primitives.type_ids
        return _set_array if of_scalars else None
    if isinstance(kind, ti.lang.matrix.VectorType):
        return lambda launch, place, values: kind.set_kernel_struct_args(values, launch, place)
    if id(kind) in primitives.real_type_ids:
        return lambda launch, place, number: launch.set_arg_float(place, float(number))
    if id(kind) not in primitives.integer_type_ids:
        return None
    if kind is int or ti.types.utils.is_signed(kind):
        return lambda launch, place, number: launch.set_arg_int(place, index(number))
    return lambda launch, place, number: launch.set_arg_uint(place, index(number))


def _set_array(launch: Any, place: tuple[int], array: Any) -> None:
    if type(array) is ti.ScalarNdarray:
        launch.set_arg_ndarray(place, array.arr)
    else:
        launch.set_arg_external_array_with_shape(
            place, array.data_ptr(), array.nbytes, array.shape, 0
        )
