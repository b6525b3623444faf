"""One package per programming model. Each defines `BACKEND`, and is found by that alone."""

import importlib
import pkgutil
from functools import cache

from ..core.backend import Backend


@cache
def find_backends() -> dict[str, Backend]:
    packages = (found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)
    backends = [importlib.import_module(f"{__name__}.{name}").BACKEND for name in packages]
    return {backend.name: backend for backend in sorted(backends, key=lambda b: b.order)}
