"""Importing the files of a workload's folder, wherever on disk it is."""

import hashlib
import importlib
import sys
import traceback
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from .errors import InputError, Unavailable


def package_of(folder: Path) -> str:
    """Make `folder` a package, so that its files can import each other relatively.

    The name is the same in every process, which lets its classes be pickled.
    """
    name = "crosskernel_workload_" + hashlib.sha256(bytes(folder)).hexdigest()[:12]
    if name not in sys.modules:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[name] = module_from_spec(spec)
    return name


def import_file(path: Path) -> ModuleType:
    try:
        return importlib.import_module(f"{package_of(path.parent)}.{path.stem}")
    except (InputError, Unavailable):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{blame(error, path)} fails to import: {cause}") from error


def blame(error: BaseException, path: Path) -> str:
    """The last line in `path`'s folder that the error passed through."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent == path.parent:
            return f"{path.parent.name}/{Path(frame.filename).name} line {frame.lineno}"
    return f"{path.parent.name}/{path.name}"
