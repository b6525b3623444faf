"""Launching the kernels of a `.cu` file, with arguments checked against their declarations.

    kernels = Kernels(__file__)                 # the .cu file of the same name
    kernels.add[grid, block](a, b, c, count)    # as add<<<grid, block>>>(a, b, c, count)
    kernels(TILE=32).transpose[grid, block, shared_bytes](...)    # with TILE defined
    kernels(T="__half").add[grid, block](...)   # `T*` then takes float16, whose header is included
    kernels.copy_to_symbol("table", array)      # into `__constant__ float table[...]`

CuPy itself checks nothing: it would pass a Python float as a double, and ignore strides.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..model.dtypes import from_c
from . import tensor_maps, textures
from .declarations import COMMENT, Macros, Parameter, defining, parameters_of, read_with_headers

Launch = Callable[[tuple[int, ...], tuple[int, ...], int, tuple[Any, ...]], None]
Builder = Callable[[str, tuple[str, ...]], Callable[[str], Launch]]  # (source, options)(kernel)
SYMBOL = "&"  # A builder's launch of "&name" copies its one argument into that variable.

_DECLARATION = re.compile(r"__global__[^{;]*?\b(\w+)\s*\(([^()]*)\)\s*\{")
_HEADERS = {"half": "cuda_fp16.h", "bfloat16": "cuda_bf16.h"}  # By a part of the type's name.
# Parameters that describe an array, by type: what their arguments are, and the function for one.
_HANDLES = {
    "TensorMap": (tensor_maps.DTYPE, "tensor_map"),
    "cudaTextureObject_t": (textures.DTYPE, "texture"),
}
_builders: list[Builder] = []


def architecture(source: str, capability: int) -> str:
    """What to compile for. Only Hopper has `wgmma`, and its compiler has to be told."""
    return "sm_90a" if capability == 90 and "wgmma." in source else f"sm_{capability}"


def use(builder: Builder) -> None:
    _builders[:] = [builder]
    _specialised.cache_clear()
    _module.cache_clear()
    _kernel.cache_clear()
    _symbol.cache_clear()


class Kernels:
    def __init__(self, beside: str, macros: Macros = ()) -> None:
        self._beside, self._macros = beside, macros

    def __call__(self, **constants: int | str) -> "Kernels":
        return _specialised(self._beside, tuple(constants.items()))

    def copy_to_symbol(self, name: str, array: Any) -> None:
        """Copy a device array into a `__constant__` variable, in order with the launches."""
        _symbol(self._beside, self._macros, name)[1, 1](array)

    def __getattr__(self, name: str) -> "Kernel":
        kernel = vars(self)[name] = _kernel(self._beside, self._macros, name)
        return kernel


class Kernel:
    """One compiled kernel, launched as `kernel[grid, block](...)`.

    Launches are timed, and calling `objection` on every argument would double their cost. So it is
    called only on arguments that fail a quicker test.
    """

    def __init__(self, name: str, parameters: Sequence[Parameter], launch: Launch) -> None:
        self.name, self.parameters, self.launch = name, parameters, launch
        self.pointers = [(i, p.dtype) for i, p in enumerate(parameters) if p.is_pointer]
        self.handles = {
            i: handle
            for i, p in enumerate(parameters)
            for kind, handle in _HANDLES.items()
            if kind in p.declaration
        }
        self.scalars = [
            (i, p.dtype)
            for i, p in enumerate(parameters)
            if not (p.is_pointer or i in self.handles)
        ]

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        grid, block = configuration[:2]
        return partial(
            self._call,
            grid if isinstance(grid, tuple) else (grid,),
            block if isinstance(block, tuple) else (block,),
            configuration[2] if len(configuration) > 2 else 0,
        )

    def _call(self, grid: Any, block: Any, shared_bytes: int, *args: Any) -> None:
        if len(args) != len(self.parameters):
            raise TypeError(f"{self.name} takes {len(self.parameters)} arguments, not {len(args)}")
        values = list(args)
        for i, dtype in self.pointers:
            array = args[i]  # CuPy's `flags` builds an object, and this attribute does not.
            if not getattr(array, "_c_contiguous", False) or array.dtype is not dtype:
                self._require(i, array)
        for i, dtype in self.scalars:
            if dtype is None or (type(args[i]) is not int and dtype.kind != "f"):
                self._require(i, args[i])
            values[i] = dtype.type(args[i])  # type: ignore[union-attr]
        for i, (dtype, maker) in self.handles.items():
            if getattr(args[i], "dtype", None) != dtype:
                raise TypeError(f'{self.name}: "{self.parameters[i].declaration}" needs {maker}')
        self.launch(grid, block, shared_bytes, tuple(values))

    def _require(self, index: int, value: Any) -> None:
        parameter = self.parameters[index]
        if found := parameter.objection(value):
            raise TypeError(f'{self.name}: "{parameter.declaration}" was given {found}')


@cache
def _specialised(beside: str, macros: Macros) -> Kernels:
    return Kernels(beside, macros)


@cache
def _module(beside: str, macros: Macros) -> tuple[dict[str, str], Any]:
    source = read_with_headers(Path(beside).with_suffix(".cu"))
    declarations = dict(_DECLARATION.findall(COMMENT.sub("", source)))
    # A type becomes an alias and not a macro, since NVRTC's own headers use names such as T.
    types = {name: value for name, value in macros if isinstance(value, str) and _is_type(value)}
    opening = [f"#include <{h}>" for part, h in _HEADERS.items() if part in str([*types.values()])]
    opening += [f"using {name} = {value};" for name, value in types.items()]
    opening += [tensor_maps.DECLARATION] * ("TensorMap" in source)
    options = defining(tuple(macro for macro in macros if macro[0] not in types))
    return declarations, _builders[0]("\n".join([*opening, source]), ("--std=c++17", *options))


def _is_type(text: str) -> bool:
    return from_c(text) is not None


@cache
def _kernel(beside: str, macros: Macros, name: str) -> Kernel:
    if name.startswith("_"):
        raise AttributeError(name)
    declarations, find = _module(beside, macros)
    if name not in declarations:
        raise AttributeError(f"{Path(beside).stem}.cu has no kernel {name}")
    return Kernel(name, parameters_of(declarations[name], macros), find(name))


@cache
def _symbol(beside: str, macros: Macros, name: str) -> Kernel:
    _, find = _module(beside, macros)
    return Kernel(name, [Parameter.declared("void* source")], find(SYMBOL + name))
