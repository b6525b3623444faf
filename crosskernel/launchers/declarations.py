"""Reading C and CUDA source: its local headers, and the parameters that its functions declare."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..model.dtypes import from_c, is_float
from ..model.sources import INCLUDE

Macros = tuple[tuple[str, int | str], ...]  # Names with their values: numbers, or types.

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NOT_THE_TYPE = re.compile(r"\b(const|volatile|_*restrict_*)\b|\*|\w+\s*(\[.*)?$")


@dataclass(frozen=True)
class Parameter:
    declaration: str
    dtype: np.dtype | None  # None for a type that is not known here.

    @classmethod
    def declared(cls, text: str, macros: Mapping[str, int | str] | None = None) -> "Parameter":
        c_type = " ".join(_NOT_THE_TYPE.sub(" ", text).split())
        c_type = str((macros or {}).get(c_type, c_type))
        return cls(text, from_c(c_type))

    @property
    def is_pointer(self) -> bool:
        return "*" in self.declaration or "[" in self.declaration

    def objection(self, value: Any) -> str:
        """What is wrong with this argument, if anything."""
        if not self.is_pointer:
            fractional = isinstance(value, float | np.floating)
            unfit = self.dtype is None or (fractional and not is_float(self.dtype))
            return repr(value) if unfit else ""
        if not hasattr(value, "flags") or isinstance(value, np.generic):
            return f"a value of type {type(value).__name__}"
        if self.dtype is not None and value.dtype != self.dtype:
            return f"an array of {value.dtype}"
        return "" if value.flags.c_contiguous else "a strided array"


def parameters_of(listed: str, macros: Macros) -> list[Parameter]:
    """From the text between a function's parentheses."""
    texts = (" ".join(text.split()) for text in listed.split(","))
    return [Parameter.declared(text, dict(macros)) for text in texts if text not in ("", "void")]


def defining(macros: Macros) -> tuple[str, ...]:
    """As a compiler's options."""
    return tuple(f"-D{name}={v if isinstance(v, str) else int(v)}" for name, v in macros)


def read_with_headers(path: Path) -> str:
    """Local headers are pasted in, so that a compiler's cache sees them change."""
    text = path.read_text(encoding="utf-8")

    def paste(include: re.Match[str]) -> str:
        next_line = text.count("\n", 0, include.end()) + 2
        return f'{read_with_headers(path.parent / include[1])}\n#line {next_line} "{path.name}"'

    return f'#line 1 "{path.name}"\n{INCLUDE.sub(paste, text)}'
