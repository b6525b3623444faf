"""Finding a workload by its name or its folder."""

from pathlib import Path

from ..system.errors import InputError
from ..system.places import WORKLOADS
from .loader import DEFINITION, load_workload
from .settings import require_known
from .workload import Workload


def built_in() -> list[str]:
    return sorted(path.parent.name for path in WORKLOADS.glob(f"*/{DEFINITION}"))


def find_workload(name_or_folder: str) -> Workload:
    """A built-in name wins over a folder of the same name, which is written `./NAME`."""
    if name_or_folder in built_in():
        return load_workload(WORKLOADS / name_or_folder)
    folder = Path(name_or_folder)
    if (folder / DEFINITION).is_file():
        return load_workload(folder)
    if not folder.is_dir():
        require_known("workload", [name_or_folder], built_in())
    raise InputError(f"{folder} is not a workload: it has no {DEFINITION}")


def is_built_in(workload: Workload) -> bool:
    return workload.folder is not None and workload.folder.parent == WORKLOADS


def argument_for(workload: Workload) -> str:
    """What names it in a command, without the folders above it."""
    return workload.name if is_built_in(workload) else f"./{workload.name}"
