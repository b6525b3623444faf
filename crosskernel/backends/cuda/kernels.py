"""Launching the kernels of a `.cu` file, with arguments checked against their declarations.

    kernels = Kernels(__file__)                 # the .cu file of the same name
    kernels.add[grid, block](a, b, c, count)    # as add<<<grid, block>>>(a, b, c, count)
    kernels(TILE=32).transpose[grid, block, shared_bytes](...)    # with TILE defined
    kernels.copy_to_symbol("table", array)      # into `__constant__ float table[...]`

CuPy itself checks nothing: it would pass a Python float as a double, and ignore strides.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.implementation import INCLUDE

Launch = Callable[[tuple[int, ...], tuple[int, ...], int, tuple[Any, ...]], None]
Builder = Callable[[str, tuple[str, ...]], Callable[[str], Launch]]  # (source, options)(kernel)
SYMBOL = "&"  # A builder's launch of "&name" copies its one argument into that variable.

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARATION = re.compile(r"__global__[^{;]*?\b(\w+)\s*\(([^()]*)\)\s*\{")
_QUALIFIER = re.compile(r"\b(const|volatile|__restrict__)\b|\*|\w+\s*$")
_TYPES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "int": "int32",
    "uint": "uint32",
    "unsigned": "uint32",
    "unsigned int": "uint32",
    "long long": "int64",
    "unsigned long long": "uint64",
    "unsigned char": "uint8",
}
_builders: list[Builder] = []


def use(builder: Builder) -> None:
    _builders[:] = [builder]
    _module.cache_clear()
    _kernel.cache_clear()
    _symbol.cache_clear()


class Kernels:
    def __init__(self, beside: str, options: tuple[str, ...] = ()) -> None:
        self._beside, self._options = beside, options

    def __call__(self, **constants: int) -> "Kernels":
        return Kernels(self._beside, tuple(f"-D{k}={int(v)}" for k, v in constants.items()))

    def copy_to_symbol(self, name: str, array: Any) -> None:
        """From a device array that fits the variable, in order with the launches around it."""
        _symbol(self._beside, self._options, name)[1, 1](array)

    def __getattr__(self, name: str) -> "Kernel":
        kernel = vars(self)[name] = _kernel(self._beside, self._options, name)
        return kernel


@dataclass(frozen=True)
class Kernel:
    name: str
    converters: tuple[Callable[[Any], Any], ...]
    launch: Launch

    def __getitem__(self, configuration: tuple[Any, ...]) -> Callable[..., None]:
        return partial(self._call, *configuration, *(0,) * (3 - len(configuration)))

    def _call(self, grid: Any, block: Any, shared_bytes: int, *args: Any) -> None:
        if len(args) != len(self.converters):
            raise TypeError(f"{self.name} takes {len(self.converters)} arguments, not {len(args)}")
        self.launch(
            grid if isinstance(grid, tuple) else (grid,),
            block if isinstance(block, tuple) else (block,),
            shared_bytes,
            tuple([convert(arg) for convert, arg in zip(self.converters, args, strict=True)]),
        )


def _read(path: Path) -> str:
    """With local headers pasted in, so that the compiler's cache sees them change."""
    text = path.read_text(encoding="utf-8")

    def paste(include: re.Match[str]) -> str:
        next_line = text.count("\n", 0, include.end()) + 2
        return f'{_read(path.parent / include[1])}\n#line {next_line} "{path.name}"'

    return f'#line 1 "{path.name}"\n{INCLUDE.sub(paste, text)}'


@cache
def _module(beside: str, options: tuple[str, ...]) -> tuple[dict[str, str], Any]:
    source = _read(Path(beside).with_suffix(".cu"))
    declarations = dict(_DECLARATION.findall(_COMMENT.sub("", source)))
    return declarations, _builders[0](source, ("--std=c++17", *options))


@cache
def _kernel(beside: str, options: tuple[str, ...], name: str) -> Kernel:
    if name.startswith("_"):
        raise AttributeError(name)
    declarations, find = _module(beside, options)
    if name not in declarations:
        raise AttributeError(f"{Path(beside).stem}.cu has no kernel {name}")
    parameters = [" ".join(text.split()) for text in declarations[name].split(",") if text.strip()]
    return Kernel(name, tuple(_converter(name, text) for text in parameters), find(name))


@cache
def _symbol(beside: str, options: tuple[str, ...], name: str) -> Kernel:
    _, find = _module(beside, options)
    return Kernel(name, (_converter(name, "void* source"),), find(SYMBOL + name))


def _converter(kernel: str, parameter: str) -> Callable[[Any], Any]:
    c_type = " ".join(_QUALIFIER.sub(" ", parameter).split()).rstrip("24")  # float4 holds floats.
    known = np.dtype(_TYPES[c_type]) if c_type in _TYPES else None

    def refuse(found: str) -> TypeError:
        return TypeError(f'{kernel}: "{parameter}" was given {found}')

    def pointer(array: Any) -> Any:
        if not hasattr(array, "flags"):
            raise refuse(f"a value of type {type(array).__name__}")
        if known is not None and array.dtype != known:
            raise refuse(f"an array of {array.dtype}")
        if not array.flags.c_contiguous:
            raise refuse("a strided array")
        return array

    def scalar(value: Any) -> Any:
        if known is None or (known.kind != "f" and isinstance(value, float)):
            raise refuse(repr(value))
        return known.type(value)

    return pointer if "*" in parameter else scalar
