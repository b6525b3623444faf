"""Launching the kernels of a `.cu` file, with arguments checked against their declarations.

    kernels = Kernels(__file__)                 # the .cu file of the same name
    kernels.add[grid, block](a, b, c, count)    # as add<<<grid, block>>>(a, b, c, count)
    kernels(TILE=32).transpose[grid, block, shared_bytes](...)    # with TILE defined
    kernels.copy_to_symbol("table", array)      # into `__constant__ float table[...]`

CuPy itself checks nothing: it would pass a Python float as a double, and ignore strides.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..model.sources import INCLUDE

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
    _specialised.cache_clear()
    _module.cache_clear()
    _kernel.cache_clear()
    _symbol.cache_clear()


class Kernels:
    def __init__(self, beside: str, options: tuple[str, ...] = ()) -> None:
        self._beside, self._options = beside, options

    def __call__(self, **constants: int) -> "Kernels":
        return _specialised(self._beside, tuple(constants.items()))

    def copy_to_symbol(self, name: str, array: Any) -> None:
        """Copy a device array into a `__constant__` variable, in order with the launches."""
        _symbol(self._beside, self._options, name)[1, 1](array)

    def __getattr__(self, name: str) -> "Kernel":
        kernel = vars(self)[name] = _kernel(self._beside, self._options, name)
        return kernel


@dataclass(frozen=True)
class Parameter:
    declaration: str
    dtype: np.dtype | None  # None for a type that is not known here.

    @classmethod
    def declared(cls, text: str) -> "Parameter":
        c_type = " ".join(_QUALIFIER.sub(" ", text).split()).rstrip("24")  # float4 holds floats.
        return cls(text, np.dtype(_TYPES[c_type]) if c_type in _TYPES else None)

    @property
    def is_pointer(self) -> bool:
        return "*" in self.declaration

    def objection(self, value: Any) -> str:
        """What is wrong with this argument, if anything."""
        if not self.is_pointer:
            unfit = self.dtype is None or (self.dtype.kind != "f" and isinstance(value, float))
            return repr(value) if unfit else ""
        if not hasattr(value, "flags"):
            return f"a value of type {type(value).__name__}"
        if self.dtype is not None and value.dtype != self.dtype:
            return f"an array of {value.dtype}"
        return "" if value.flags.c_contiguous else "a strided array"


class Kernel:
    """One compiled kernel, launched as `kernel[grid, block](...)`.

    Launches are timed, and calling `objection` on every argument would double their cost. So it is
    called only on arguments that fail a quicker test.
    """

    def __init__(self, name: str, parameters: Sequence[Parameter], launch: Launch) -> None:
        self.name, self.parameters, self.launch = name, parameters, launch
        self.pointers = [(i, p.dtype) for i, p in enumerate(parameters) if p.is_pointer]
        self.scalars = [(i, p.dtype) for i, p in enumerate(parameters) if not p.is_pointer]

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
        self.launch(grid, block, shared_bytes, tuple(values))

    def _require(self, index: int, value: Any) -> None:
        parameter = self.parameters[index]
        if found := parameter.objection(value):
            raise TypeError(f'{self.name}: "{parameter.declaration}" was given {found}')


def _read(path: Path) -> str:
    """The source with local headers pasted in, so that the compiler's cache sees them change."""
    text = path.read_text(encoding="utf-8")

    def paste(include: re.Match[str]) -> str:
        next_line = text.count("\n", 0, include.end()) + 2
        return f'{_read(path.parent / include[1])}\n#line {next_line} "{path.name}"'

    return f'#line 1 "{path.name}"\n{INCLUDE.sub(paste, text)}'


@cache
def _specialised(beside: str, constants: tuple[tuple[str, int], ...]) -> Kernels:
    return Kernels(beside, tuple(f"-D{name}={int(value)}" for name, value in constants))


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
    return Kernel(name, [Parameter.declared(text) for text in parameters], find(name))


@cache
def _symbol(beside: str, options: tuple[str, ...], name: str) -> Kernel:
    _, find = _module(beside, options)
    return Kernel(name, [Parameter.declared("void* source")], find(SYMBOL + name))
