"""Implementations and peers, described without importing a backend."""

import ast
import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .effort import code_sha256
from .errors import InputError
from .job import Job
from .places import PACKAGE
from .record import Level

INCLUDE = re.compile(r'^#include "([^"]+)"[^\n]*$', re.MULTILINE)
_LAUNCHER = re.compile(r"crosskernel\.backends\.(\w+)\.launcher\b")


@dataclass(frozen=True)
class Implementation:
    """A file `BACKEND_VARIANT.py`. What it may define is set out in `job.py`."""

    path: Path
    home: Path  # Its workload's folder, whose files it may import even if it lies elsewhere.
    backend: str
    variant: str
    about: str
    tunable: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    gpu_only: bool = False
    other_algorithm: str = ""
    forced_difference: str = ""

    @property
    def level(self) -> Level:
        if self.variant == "simple":
            return "simple"
        return "tuned" if self.variant == "tuned" else "rung"

    @property
    def key(self) -> str:
        return f"{self.path.parent.name}/{self.path.stem}"

    def sources(self, unused: Collection[str] = ()) -> dict[str, str]:
        """The text of all that its author had to write, but for the workload's definition.

        That is what it needs from its folder, the generator of any generated file among those, and
        its backend's launcher if it imports that. `unused` names files of its folder to leave out,
        with whatever only they need.
        """
        own = self._own_files(unused)
        aids = [aid for path, text in own.items() for aid in _aids(path, text)]
        return _by_key(own | {path: path.read_text(encoding="utf-8") for path in aids})

    def code_sha256(self) -> str:
        """Of what it runs from its folder, without comments, docstrings and layout."""
        return code_sha256(_by_key(self._own_files()))

    def sha256(self) -> str:
        """What tuning is stored under: the hash of its code, a space, and the hash of its text.

        The second finds tuning that was stored by text alone; see `winners.py`.
        """
        text = "\0".join(self._own_files().values())
        return f"{self.code_sha256()} {hashlib.sha256(text.encode()).hexdigest()}"

    def _own_files(self, unused: Collection[str] = ()) -> dict[Path, str]:
        left_out = {folder / name for folder in (self.path.parent, self.home) for name in unused}
        found: dict[Path, str] = {}
        waiting = [self.path]
        while waiting:
            path = waiting.pop(0)
            path = path if path.is_file() else self.home / path.name
            if path not in {*found, *left_out} and path.is_file() and path.stem != "workload":
                found[path] = path.read_text(encoding="utf-8")
                waiting.extend(_needs(path, found[path]))
        return found


@dataclass(frozen=True)
class Peer:
    """A library call that a user could make instead. `peers.py` lists them in `PEERS`.

    `run` is as an implementation's, and imports its library itself.
    """

    name: str
    arrays: Literal["numpy", "torch"]  # torch's are on the GPU if there is one.
    run: Callable[[Job[Any]], Mapping[str, Any] | None]
    requires: tuple[str, ...] = ()  # Modules.
    gpu_only: bool = False
    # An untimed stand-in for `run`, where the check needs more than the library's call returns.
    audit: Callable[[Job[Any]], Mapping[str, Any] | None] | None = None
    tensor_cores: bool = False
    other_algorithm: str = ""  # What it does in place of the workload's algorithm.
    serial: bool = False  # It uses one thread, however many are allowed.
    note: str = ""


def describe(path: Path, home: Path) -> Implementation:
    backend, variant = path.stem.split("_", 1)
    tree = _parse(path, path.read_text(encoding="utf-8"))
    about = " ".join((ast.get_docstring(tree) or "").split("\n\n")[0].split())
    tunable = _literal(path, tree, "TUNABLE") or {}
    gpu_only, other = _literal(path, tree, "GPU_ONLY"), _literal(path, tree, "OTHER_ALGORITHM")
    forced = _literal(path, tree, "FORCED_DIFFERENCE")
    return Implementation(
        path, home, backend, variant, about, tunable, bool(gpu_only), other or "", forced or ""
    )


def _parse(path: Path, text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"{path} line {error.lineno}: {error.msg}") from None


def _literal(path: Path, tree: ast.Module, name: str) -> Any:
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            try:
                return ast.literal_eval(node.value)
            except ValueError:
                raise InputError(f"{path} line {node.lineno}: {name} must be a literal") from None
    return None


def _needs(path: Path, text: str) -> Iterator[Path]:
    if path.suffix != ".py":
        yield from (path.parent / name for name in INCLUDE.findall(text))
        return
    yield path.with_suffix(".cu")
    for node in ast.walk(_parse(path, text)):
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (path.parent / f"{name}.py" for name in names)


def _aids(path: Path, text: str) -> Iterator[Path]:
    """The generator that wrote a file, and any backend's launcher that it imports."""
    if path.suffix != ".py":
        return
    tree = _parse(path, text)
    if name := _literal(path, tree, "GENERATED_BY"):
        if not (generator := path.parent / str(name)).is_file():
            raise InputError(f"{path}: GENERATED_BY names {name}, which is not in its folder")
        yield generator
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if found := _LAUNCHER.match(prefix + alias.name):
                    yield from PACKAGE.glob(f"backends/{found[1]}/launcher.py")


def _by_key(files: Mapping[Path, str]) -> dict[str, str]:
    return {f"{path.parent.name}/{path.name}": text for path, text in files.items()}
