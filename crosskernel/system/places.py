"""Where things are: built-in backends and workloads, recorded runs, and outside backends."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
INSTALLED = (PACKAGE / "workloads").is_dir()  # Otherwise this is a checkout.
_ROOT = PACKAGE if INSTALLED else PACKAGE.parent
BACKENDS, WORKLOADS = _ROOT / "backends", _ROOT / "workloads"
GENERATORS = PACKAGE / "generators" if INSTALLED else _ROOT / "tools" / "generators"
RECORDED = PACKAGE / "recorded" if INSTALLED else PACKAGE.parent / "reports" / "recorded"


@cache
def outside_backends() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="crosskernel.backends")}


def folders_of(backend: str, workload: Path) -> list[Path]:
    """The folders that may hold a backend's implementations of a workload.

    A backend from another package keeps those of built-in workloads inside that package.
    """
    entry = outside_backends().get(backend)
    spec = find_spec(entry.module) if entry and workload.parent == WORKLOADS else None
    if spec is None or spec.origin is None:
        return [workload]
    return [workload, Path(spec.origin).resolve().parent / "workloads" / workload.name]
