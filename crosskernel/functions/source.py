"""A function's source: its own text, and that of the user's functions and kernels that it names."""

import ast
import inspect
import re
import sys
import sysconfig
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ..model.sources import SourceFile, Sources
from .allocations import LIBRARIES

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# Where decorators keep the function: functools and Taichi; Triton and Helion; Numba; Warp; torch.
_WRAPPED = ("__wrapped__", "fn", "py_func", "func", "_torchdynamo_orig_callable", "_orig_mod")
_KERNEL_LIBRARIES = ("triton", "taichi", "numba", "warp", "helion")


@dataclass
class Source:
    python: list[str] = field(default_factory=list)
    cuda: list[str] = field(default_factory=list)
    library: str = ""  # That its kernels are written in, if it has any.
    compiled: bool = False  # It calls something that torch.compile made.

    def sources(self, key: str) -> Sources:
        cuda = {f"{key}.cu": SourceFile("\n".join(self.cuda))} if self.cuda else {}
        text = "\n\n".join(reversed(dict.fromkeys(self.python)))
        return Sources({f"{key}.py": SourceFile(text, tuple(cuda)), **cuda})


def source_of(function: Callable[..., Any]) -> Source:
    """Installed packages' code is left out, unless the function itself belongs to one."""
    found, waiting, seen = Source(), list[Any]([function]), dict[int, Any]()
    home = _package(function)

    def is_users(value: Any) -> bool:
        package = _package(value)
        module = value if isinstance(value, ModuleType) else sys.modules.get(package)
        installed = str(getattr(module, "__file__", "")).startswith(_INSTALLED)
        if package in LIBRARIES or package in sys.stdlib_module_names or package == "crosskernel":
            return False
        return package in (home, "__main__") or not installed

    while waiting:
        value = waiting.pop(0)
        if id(value) in seen or isinstance(value, ModuleType):
            continue
        seen[id(value)] = value
        own = getattr(value, "__dict__", {})
        found.compiled |= "_torchdynamo_orig_callable" in own or "_orig_mod" in own.get(
            "_modules", ()
        )
        library = "taichi" if "_is_wrapped_kernel" in own else _package(type(value))
        if library in _KERNEL_LIBRARIES:
            found.library = found.library or library
        if inner := [own[name] for name in _WRAPPED if callable(own.get(name))]:
            waiting += inner
        elif isinstance(value, partial):
            waiting += [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, MethodType | BuiltinMethodType):
            waiting += [value.__self__]
        elif isinstance(value, str) or library == "cupy":
            code = getattr(value, "code", value)
            if isinstance(code, str) and re.search(r"__(global|device)__", code):
                found.cuda += [textwrap.dedent(code)] * (textwrap.dedent(code) not in found.cuda)
                found.library = "cuda"
        elif isinstance(value, FunctionType) and is_users(value):
            found.python += _text(value)
            waiting += _named_by(value, is_users)
        elif isinstance(value, type):
            members = (getattr(one, "__func__", one) for one in own.values())
            waiting += [one for one in members if isinstance(one, FunctionType) and is_users(value)]
        elif callable(value):
            waiting.append(type(value))
    return found


def _package(value: Any) -> str:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    return str(name).partition(".")[0]


def _named_by(function: FunctionType, is_users: Callable[[Any], bool]) -> Iterator[Any]:
    """The globals and enclosed values that it names, and what it may name in users' modules."""
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # It has not been assigned yet.
            continue
    for value in values:
        if isinstance(value, ModuleType) and is_users(value):
            yield from (vars(value)[name] for name in names if name in vars(value))
        yield value


def _text(function: FunctionType) -> list[str]:
    """None where Python kept no text, as for a function that was typed at its prompt."""
    try:
        if function.__name__ != "<lambda>":
            ast.parse(text := textwrap.dedent(inspect.getsource(function)))
            return [text]
        tree = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        return []
    code = function.__code__
    spots = [(line, column) for line, _, column, end in code.co_positions() if line and end]
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda)
        and node.lineno == code.co_firstlineno
        and all(spot >= (node.lineno, node.col_offset) for spot in spots)
    ]
    return [ast.unparse(max(around, key=lambda node: node.col_offset)) + "\n"] if around else []
