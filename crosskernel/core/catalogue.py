"""Where the built-in workloads and recorded runs are, installed or in a checkout."""

from pathlib import Path

from .errors import InputError
from .settings import require_known
from .workload import DEFINITION, Workload, load_workload

_PACKAGE = Path(__file__).resolve().parent.parent
_INSTALLED = (_PACKAGE / "workloads").is_dir()
WORKLOADS = _PACKAGE / "workloads" if _INSTALLED else _PACKAGE.parent / "workloads"
RECORDED = _PACKAGE / "recorded" if _INSTALLED else _PACKAGE.parent / "reports" / "recorded"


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


def argument_for(workload: Workload) -> str:
    """What names it in a command, without the folders above it."""
    return workload.name if workload.folder.parent == WORKLOADS else f"./{workload.name}"
