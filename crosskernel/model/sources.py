"""The files that make up an implementation, in any language, found without running it."""

import ast
import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..record.effort import code_sha256
from ..system.errors import InputError
from ..system.places import GENERATORS, PACKAGE

INCLUDE = re.compile(r'^#include "([^"]+)"[^\n]*$', re.MULTILINE)
_OTHER_LANGUAGES = re.compile(
    r"\.(cuh?|[ch](pp|xx|c|h)?|inc|ptx|cl|hip|metal|glsl|wgsl|ispc|f\d*|rs|go|zig|jl|pyx|ll|s)",
    re.IGNORECASE,
)
_PORTABLE = "parts/portable_"
_LAUNCHERS = {
    "TritonLauncher": "triton.py",
    "TaichiLauncher": "taichi.py",
    "taichi_add_rows": "taichi_sums.py",
}


@dataclass(frozen=True)
class SourceFile:
    text: str
    needs: tuple[str, ...] = ()  # The keys of the files that it imports, includes or builds.
    # Text by key, of its generator and of any launcher that it uses. These count towards effort,
    # but are not hashed.
    aids: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Sources:
    # By key, such as "kmeans/parts/few.cuh". The first is the entry, which leads to the others.
    files: Mapping[str, SourceFile]

    def texts(self, unused: Collection[str] = ()) -> dict[str, str]:
        """The text of all that its author wrote, less `unused` files and what only those need."""
        reached = list(self.files)[:1]
        for key in reached:
            needed = (one for one in self.files[key].needs if self.name(one) not in unused)
            reached += [one for one in dict.fromkeys(needed) if one not in reached]
        aids = {name: text for key in reached for name, text in self.files[key].aids.items()}
        return {key: self.files[key].text for key in reached} | aids

    @property
    def portable(self) -> list[str]:
        """The name of the file that runs only on Metal and Vulkan, if there is one."""
        return [name for name in map(self.name, self.files) if name.startswith(_PORTABLE)]

    def uses_launcher(self, unused: Collection[str] = ()) -> bool:
        return any(re.fullmatch(r"launchers/[a-z]+\.py", key) for key in self.texts(unused))

    def library_imports(self) -> str:
        """The statements at the top level of its Python files that import from other packages."""
        trees = (_parsed(file.text)[0] for key, file in self.files.items() if key.endswith(".py"))
        return "\n".join(
            ast.unparse(node)
            for tree in trees
            for node in tree.body
            if isinstance(node, ast.Import)
            or (isinstance(node, ast.ImportFrom) and not node.level and node.module != "__future__")
        )

    def code_sha256(self) -> str:
        """Without comments, docstrings and layout."""
        return code_sha256({key: file.text for key, file in self.files.items()})

    def text_sha256(self) -> str:
        """A hash of the whole text, comments too. Older stored tuning is keyed by it."""
        return hashlib.sha256("\0".join(f.text for f in self.files.values()).encode()).hexdigest()

    @staticmethod
    def name(key: str) -> str:
        """The file's path within its workload's folder."""
        return key.partition("/")[2]


def read_sources(entry: Path, home: Path) -> Sources:
    """All that `entry` needs from its own folder and from `home`, but the workload's definition."""

    def located(name: str) -> Path | None:
        paths = (folder / name for folder in (entry.parent, home))
        return next((p for p in paths if p.is_file() and name != "workload.py"), None)

    def key(name: str, path: Path) -> str:
        return f"{entry.parent.name if path == entry.parent / name else home.name}/{name}"

    files, waiting = {}, {entry.name: entry}
    while waiting:
        path = waiting.pop(name := next(iter(waiting)))
        wanted = (Path(os.path.normpath(Path(name).parent / n)).as_posix() for n in _needs(path))
        needs = {one: found for one in wanted if (found := located(one))}
        keys = tuple(key(*need) for need in needs.items())
        files[key(name, path)] = SourceFile(_read(path), keys, dict(_aids(path)))
        waiting |= {one: found for one, found in needs.items() if key(one, found) not in files}
    return Sources(files)


def portable_name(entry: Path) -> str:
    """The file that, if it exists, runs in the entry's place on Metal and Vulkan."""
    return _PORTABLE + entry.name


def parse(path: Path) -> ast.Module:
    try:
        return _parsed(_read(path))[0]
    except SyntaxError as error:
        raise InputError(f"{path} line {error.lineno}: {error.msg}") from None


def literal(path: Path, name: str) -> Any:
    """The value that a Python file gives that name at its top level, or None."""
    for node in parse(path).body:
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == name:
            try:
                return ast.literal_eval(node.value)
            except ValueError:
                raise InputError(f"{path} line {node.lineno}: {name} must be a literal") from None
    return None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _parsed(text: str) -> tuple[ast.Module, tuple[str, ...]]:
    """The syntax tree, and the files that its relative imports and its strings may name."""
    tree, names = ast.parse(text), list[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = "../" * (node.level - 1) + (node.module or ".").replace(".", "/").strip("/")
            names += [f"{base}.py"] * bool(node.module)
            names += [f"./{base}/{alias.name}.py" for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            is_name = re.fullmatch(r"\w[\w/-]{0,99}(\.\w+)", node.value)
            names += [node.value] if is_name and _OTHER_LANGUAGES.fullmatch(is_name[1]) else []
    return tree, tuple(names)


def _needs(path: Path) -> Iterator[str]:
    """Names relative to its folder, of files that may not exist."""
    if path.suffix != ".py":
        yield from INCLUDE.findall(_read(path))
        return
    parse(path)
    beside = sorted(path.parent.glob(f"{path.stem}.*"))
    yield from (
        p.name for p in beside if p.stem == path.stem and _OTHER_LANGUAGES.fullmatch(p.suffix)
    )
    yield from _parsed(_read(path))[1]
    yield portable_name(path)


def _aids(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix != ".py":
        return
    if name := literal(path, "GENERATED_BY"):
        places = (folder / str(name) for folder in (path.parent, GENERATORS))
        if (generator := next((place for place in places if place.is_file()), None)) is None:
            raise InputError(f"{path}: GENERATED_BY names {name}, which is not in its folder")
        yield f"{generator.parent.name}/{generator.name}", _read(generator)
    for launcher, file in _LAUNCHERS.items():
        if re.search(rf"^[^#\n]*\b{launcher}\b", _read(path), re.MULTILINE):
            yield f"launchers/{file}", _read(PACKAGE / "launchers" / file)
