"""Calling the functions of a `.c` file, with arguments checked against their declarations.

    kernels = OpenMP(__file__)              # the .c file of the same name
    kernels.add(a, b, c, count)             # any function that is not static
    kernels(D=3, T="double").assign(...)    # with D and T defined

`#include <halves.h>` gives the types float16 and bfloat16, with `widen` and `narrow`.

ctypes itself checks nothing: it would pass any array's address, and cut an integer that is too
large.
"""

import ctypes
import operator
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np

from ..model.dtypes import HALVES, to_numpy
from .c_compiler import CCompiler
from .declarations import COMMENT, Macros, Parameter, defining, parameters_of, read_with_headers

_DEFINITION = re.compile(r"^(?!static\b)(\w[\w ]*?)\s+(\w+)\s*\(([^()]*)\)\s*\{", re.MULTILINE)
_HALVES = re.compile(r"^#include <halves\.h>", re.MULTILINE)


class Function:
    def __init__(self, address: Any, returned: Parameter, parameters: Sequence[Parameter]) -> None:
        self.address, self.parameters = address, parameters
        for scalar in (p for p in parameters if not p.is_pointer and p.dtype is None):
            raise TypeError(f'{address.__name__}: "{scalar.declaration}" has no known type')
        address.restype = returned.dtype and np.ctypeslib.as_ctypes_type(returned.dtype)
        address.argtypes = [
            ctypes.c_void_p if p.is_pointer else np.ctypeslib.as_ctypes_type(np.dtype(p.dtype))
            for p in parameters
        ]

    def __call__(self, *args: Any) -> Any:
        name = self.address.__name__
        if len(args) != len(self.parameters):
            raise TypeError(f"{name} takes {len(self.parameters)} arguments, not {len(args)}")
        values = []
        for parameter, value in zip(self.parameters, args, strict=True):
            value = _like_numpy(value) if hasattr(value, "data_ptr") else value
            if found := parameter.objection(value) or _unfit(parameter, value):
                raise TypeError(f'{name}: "{parameter.declaration}" was given {found}')
            values.append(value.ctypes.data if parameter.is_pointer else value)
        return self.address(*values)


class CFunctions:
    """Each model has a subclass, whose backend sets `compiler` as it opens."""

    compiler: ClassVar[CCompiler]

    def __init__(self, beside: str, macros: Macros = ()) -> None:
        self._path, self._macros = Path(beside).with_suffix(".c"), macros
        self._specialised: dict[Macros, Self] = {}

    def __call__(self, **macros: int | str) -> Self:
        if (key := tuple(macros.items())) not in self._specialised:
            self._specialised[key] = type(self)(str(self._path), key)
        return self._specialised[key]

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_") or name == "compiler":
            raise AttributeError(name)
        source = read_with_headers(self._path)
        library = _library(self.compiler, source, self._macros)
        for returned, defined, listed in _DEFINITION.findall(COMMENT.sub("", source)):
            if defined == name:
                result = Parameter.declared(f"{returned} result", dict(self._macros))
                vars(self)[name] = Function(
                    library[name], result, parameters_of(listed, self._macros)
                )
                return getattr(self, name)
        raise AttributeError(f"{self._path.name} defines no function {name} that is not static")


class OpenMP(CFunctions):
    """C with OpenMP's directives."""


class OpenACC(CFunctions):
    """C with OpenACC's directives."""


@cache
def _library(compiler: CCompiler, source: str, macros: Macros) -> ctypes.CDLL:
    if _HALVES.search(source) or any(value in HALVES for _, value in macros):
        # Pasted in, so that the cache sees it change.
        source = read_with_headers(Path(__file__).with_name("halves.h")) + _HALVES.sub("", source)
    return compiler.load(source, defining(macros))


def _like_numpy(tensor: Any) -> SimpleNamespace:
    """What the checks and the call need of a torch tensor, under NumPy's names."""
    return SimpleNamespace(
        dtype=to_numpy(tensor.dtype),
        flags=SimpleNamespace(c_contiguous=tensor.is_contiguous(), writeable=True),
        ctypes=SimpleNamespace(data=tensor.data_ptr()),
    )


def _unfit(parameter: Parameter, value: Any) -> str:
    """What only C's functions have to refuse."""
    if parameter.is_pointer:
        read_only = not value.flags.writeable and not parameter.declaration.startswith("const")
        return "a read-only array" if read_only else ""
    if parameter.dtype is None or parameter.dtype.kind not in "iu":
        return ""
    least, most = _range_of(parameter.dtype)
    return "" if least <= operator.index(value) <= most else f"{value}, which it cannot hold"


@cache
def _range_of(dtype: np.dtype) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
