"""The commands that mend a missing backend or peer."""

import importlib
from importlib.util import find_spec
from types import ModuleType

from ..system.errors import Unavailable
from ..system.places import INSTALLED


def install(extra: str) -> str:
    """The pip command that adds an extra to this checkout or installation."""
    if extra == "cuda12" and find_spec("torch"):  # The extra would replace a newer torch.
        return 'pip install "cupy-cuda12x>=14"'
    return f'pip install "crosskernel[{extra}]"' if INSTALLED else f'pip install -e ".[{extra}]"'


def need(module: str, remedy: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed", remedy) from None
    except (ImportError, OSError) as error:
        cause = str(error).strip().splitlines()[0]
        raise Unavailable(f"{module} does not load: {cause}", remedy) from None
