"""One package per programming model, found by its `BACKEND`, here or through an entry point."""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import EntryPoint

from ..core.backend import Backend
from ..core.errors import InputError
from ..core.places import outside_backends
from ..core.record import PEER


@cache
def find_backends() -> dict[str, Backend]:
    packages = (found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)
    backends = [importlib.import_module(f"{__name__}.{name}").BACKEND for name in packages]
    taken = {PEER, "all", *(backend.name for backend in backends)}
    backends += [_load(entry, taken) for entry in outside_backends().values()]
    return {backend.name: backend for backend in sorted(backends, key=lambda b: b.order)}


def _load(entry: EntryPoint, taken: set[str]) -> Backend:
    def refusal(cause: str) -> InputError:
        package = entry.dist.name if entry.dist else entry.module
        remedy = f"mend it, or pip uninstall {package}"
        return InputError(f'the backend "{entry.name}" ({entry.value}) {cause}; {remedy}')

    if entry.name in taken or not entry.name.isalnum():
        raise refusal("needs a name of its own, of letters and digits")
    try:
        backend = entry.load()
    except Exception as error:
        raise refusal(f"fails to load: {type(error).__name__}: {error}") from error
    if not isinstance(backend, Backend) or backend.name != entry.name or backend.baseline:
        raise refusal("must be a Backend of that name, and not a baseline")
    return backend
