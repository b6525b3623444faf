"""Importing the files of a workload's or a backend's folder, wherever on disk it is."""

import difflib
import hashlib
import importlib
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError, Unavailable
from .shortage import full_disk

_folders: dict[str, list[str]] = {}  # By package: its own folder, then those that add to it.


def package_of(folder: Path) -> str:
    """Make `folder` a package, so that its files can import each other relatively.

    The name is the same in every process, which lets its classes be pickled.
    """
    name = "crosskernel_folder_" + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    add_packages({name: [str(folder)]})
    return name


def packages() -> dict[str, list[str]]:
    """The folders that are packages here. A worker adds them before it unpickles their classes."""
    return _folders


def add_packages(folders: Mapping[str, Sequence[str]]) -> None:
    for name, given in folders.items():
        known = _folders.setdefault(name, [])
        known += [folder for folder in given if folder not in known]
        if name not in sys.modules:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = known
            sys.modules[name] = module_from_spec(spec)


def import_file(path: Path, home: Path | None = None) -> ModuleType:
    """Import a file as a module of the folder `home`, which by default is the file's own."""
    package = package_of(home or path.parent)
    add_packages({package: [str(path.parent)]})
    try:
        return importlib.import_module(f"{package}.{path.stem}")
    except (InputError, Unavailable):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        place = last_line_in(path.parent, error) or f"{path.parent.name}/{path.name}"
        if isinstance(error, SyntaxError) and error.filename:
            place = f"{path.parent.name}/{Path(error.filename).name} line {error.lineno}"
        raise InputError(f"{place} fails to import: {cause}") from error


def defined_in(module: ModuleType, name: str, file: str) -> Any:
    if not hasattr(module, name):
        near = difflib.get_close_matches(name, dir(module), n=1)
        hint = f' (is "{near[0]}" misnamed?)' if near else ""
        raise InputError(f'{file} does not define "{name}"{hint}')
    return getattr(module, name)


def forget(folder: Path) -> None:
    """Drop the folder's modules, so that a long-lived process (a notebook) sees its edits."""
    package = package_of(folder)
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
    importlib.invalidate_caches()


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    """Turn an exception from the folder's code into an InputError with its file and line."""
    try:
        yield
    except (InputError, Unavailable):
        raise
    except Exception as error:
        if not full_disk(error) and (place := last_line_in(folder, error)):
            raise InputError(f"{place}: {type(error).__name__}: {error}") from error
        raise


def last_line_in(folder: Path, error: BaseException) -> str:
    """The last file and line of `folder` in the error's traceback, or "" if there is none."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (file := Path(frame.filename)).parent in (folder, folder / "parts"):
            return f"{file.relative_to(folder.parent).as_posix()} line {frame.lineno}"
    return ""
