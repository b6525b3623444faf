"""The commands that mend a missing backend or peer."""

import importlib
import sys
from importlib.util import find_spec
from types import ModuleType

from ..system.errors import Unavailable
from ..system.places import INSTALLED
from .gpu import cuda_extra, find_gpu


def install(extra: str) -> str:
    """The pip command that adds an extra to this checkout or installation."""
    on_windows, has_torch = sys.platform == "win32", find_spec("torch")
    if extra == "cuda12" and has_torch:  # The extra would replace a newer torch.
        return f'pip install "cupy-cuda12x{"[ctk]" * on_windows}>=14"'
    command = f'pip install "crosskernel[{extra}]"' if INSTALLED else f'pip install -e ".[{extra}]"'
    if on_windows and not has_torch and extra != "nvrtc" and find_gpu():
        return f"{install_torch()}; {command}"
    return command


def install_torch() -> str:
    """How to get a torch that can use this GPU. PyPI's for Windows has no CUDA."""
    if sys.platform != "win32":
        return "install the build of torch that suits the driver (pytorch.org/get-started)"
    torch, index = ('"torch<2.11"', "cu126") if cuda_extra() == "cuda12" else ("torch", "cu130")
    return f"pip install --force-reinstall {torch} --index-url=https://download.pytorch.org/whl/{index}"


def need(module: str, remedy: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed", remedy) from None
    except (ImportError, OSError) as error:
        cause = str(error).strip().splitlines()[0]
        raise Unavailable(f"{module} does not load: {cause}", remedy) from None
