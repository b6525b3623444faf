"""Finding the backends: the folders of `backends/`, and those that entry points name."""

import importlib
from functools import cache
from importlib.metadata import EntryPoint

from ..record.schema import PEER
from ..system.errors import InputError
from ..system.modules import package_of
from ..system.places import BACKENDS, outside_backends
from .backend import Backend


@cache
def find_backends() -> dict[str, Backend]:
    built_in = (f"{package_of(BACKENDS)}.{p.parent.name}" for p in BACKENDS.glob("*/__init__.py"))
    backends = [importlib.import_module(name).BACKEND for name in built_in]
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
    if not isinstance(backend, Backend) or backend.name != entry.name:
        raise refusal("must be a Backend of that name")
    return backend
